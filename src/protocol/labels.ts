// Names that Sluice puts on the forge.
export const QUARANTINE_LABEL = 'harness-quarantine';
export const STAGE_LABEL_PREFIX = 'harness-stage:';
export const NEEDS_TRIAGE_LABEL = 'harness-needs-triage';
/** Triage adds it together with `headless` on a stranger's issue, so that any ledger can tell that label from an approval. */
export const NEEDS_APPROVAL_LABEL = 'needs-approval';
/** The commit status that branch protection can require. It never counts as CI. */
export const GATES_STATUS = 'sluice/gates';
