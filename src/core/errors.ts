/** Why Lapwise threw. Codes are stable; messages are for people. */
export type ErrorCode =
  | 'invalid_argument'
  | 'model_not_configured'
  | 'price_unknown'
  | 'missing_dependency'
  | 'agent_not_found'
  | 'run_not_found'
  | 'run_busy'
  | 'approval_not_found'
  | 'approval_closed'
  | 'outcome_unknown'
  | 'lease_lost'
  | 'store_failed'
  | 'scheduler_failed'
  | 'journal_damaged'
  | 'format_too_new'

/** The one error that Lapwise throws: for misuse and store failures. Limits and faults are results. */
export class LapwiseError extends Error {
  override readonly name = 'LapwiseError'
  readonly code: ErrorCode

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options)
    this.code = code
  }
}

/** The text of whatever was thrown. Never throws itself. */
export function messageOf(thrown: unknown): string {
  try {
    if (thrown instanceof Error) return thrown.message || thrown.name
    return typeof thrown === 'string' ? thrown : (JSON.stringify(thrown) ?? String(thrown))
  } catch {
    return 'an error that cannot be printed'
  }
}
