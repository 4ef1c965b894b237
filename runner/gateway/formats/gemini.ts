// Google's Gemini API. It takes each field of a request in camel case or in snake case.
import * as z from 'zod';
import {
  count,
  FETCHES,
  Fields,
  type Format,
  length,
  name,
  parts,
  PAYMENT_REQUIRED,
  refused,
  STORED,
  toolType,
} from './format.ts';

const TOOLS = /^(function_?declarations|google_?search(_?retrieval)?)$/i;

/** A turn of the conversation, or a part of one. */
const Content: z.ZodType = z.lazy(() =>
  z.object({
    parts: parts(Content),
    functionResponse: parts(Content),
    function_response: parts(Content),
    fileData: refused(FETCHES),
    file_data: refused(FETCHES),
  }),
);

const Request: z.ZodType<object> = z.lazy(() =>
  z.object({
    contents: parts(Content),
    systemInstruction: parts(Content),
    system_instruction: parts(Content),
    tools: parts(
      z
        .looseObject({})
        .transform(Object.keys)
        .pipe(z.array(toolType(TOOLS))),
    ),
    cachedContent: refused(STORED),
    cached_content: refused(STORED),
    // How `countTokens` is given a whole request.
    generateContentRequest: parts(Request),
    generate_content_request: parts(Request),
  }),
);

const Candidate = z.object({
  finishReason: name,
  content: z.object({ parts: z.array(z.object({ text: length })) }).catch({ parts: [] }),
  groundingMetadata: z.object({ webSearchQueries: z.array(z.unknown()) }).catch({ webSearchQueries: [] }),
});

const Event = z
  .object({ modelVersion: name, usageMetadata: Fields, error: Fields, candidates: z.array(Candidate).catch([]) })
  .transform(({ modelVersion: model, usageMetadata: usage, error, candidates }) => ({
    model,
    usage,
    final: !!usage && candidates.every(({ finishReason }) => finishReason),
    generated: candidates.flatMap(({ content }) => content.parts).reduce((sum, { text }) => sum + text, 0),
    searches: candidates.flatMap(({ groundingMetadata }) => groundingMetadata.webSearchQueries).length,
    error,
  }));

const Usage = z
  .object({
    promptTokenCount: count,
    toolUsePromptTokenCount: count,
    cachedContentTokenCount: count,
    candidatesTokenCount: count,
    thoughtsTokenCount: count,
  })
  .transform((usage) => [
    {
      input: usage.promptTokenCount + usage.toolUsePromptTokenCount,
      cacheRead: usage.cachedContentTokenCount,
      cacheWrite: 0,
      output: usage.candidatesTokenCount + usage.thoughtsTokenCount,
    },
  ]);

export const GEMINI: Format = { request: Request, event: Event, counts: Usage, outOfBudget: PAYMENT_REQUIRED };
