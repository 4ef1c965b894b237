// Names that Sluice puts on the forge.
export const QUARANTINE_LABEL = 'harness-quarantine';
export const STAGE_LABEL_PREFIX = 'harness-stage:';
export const NEEDS_TRIAGE_LABEL = 'harness-needs-triage';
/** Triage gives a stranger's issue this in place of `headless`. It is the same lane, and never an approval. */
export const NEEDS_APPROVAL_LABEL = 'harness-needs-approval';
/** The commit status that branch protection can require. It never counts as CI. */
export const GATES_STATUS = 'sluice/gates';
