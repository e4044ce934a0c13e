import { LapwiseError } from './errors.ts'

/** A test for one option, and the words that finish "… must be". */
export interface Rule {
  expected: string
  accepts(value: unknown): boolean
  required?: true
}

function rule(expected: string, accepts: (value: unknown) => boolean): Rule {
  return { expected, accepts }
}

export const text = rule('a string', (value) => typeof value === 'string')
export const flag = rule('true or false', (value) => typeof value === 'boolean')
export const callable = rule('a function', (value) => typeof value === 'function')
export const record = rule('an object', isRecord)
export const list = rule('an array', Array.isArray)
export const texts = rule(
  'an array of strings',
  (value) => Array.isArray(value) && value.every((item) => text.accepts(item)),
)
export const signal = rule('an AbortSignal', (value) => value instanceof AbortSignal)
export const anything = rule('set', () => true)
export const positive = rule('a number above 0', (value) => Number.isFinite(value) && Number(value) > 0)
export const amount = rule('a number, 0 or more', (value) => Number.isFinite(value) && Number(value) >= 0)
export const count = rule('a whole number above 0', (value) => Number.isSafeInteger(value) && Number(value) > 0)
export const whole = rule('a whole number, 0 or more', (value) => Number.isSafeInteger(value) && Number(value) >= 0)

export function oneOf(...choices: unknown[]): Rule {
  return rule(`one of ${choices.map(describe).join(', ')}`, (value) => choices.includes(value))
}

export function either(a: Rule, b: Rule): Rule {
  return rule(`${a.expected}, or ${b.expected}`, (value) => a.accepts(value) || b.accepts(value))
}

export function required(optional: Rule): Rule {
  return { ...optional, required: true }
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** Refuses misspelt and out-of-range options, which the type checker cannot do for JavaScript callers. */
export function checkOptions(where: string, options: unknown, rules: Record<string, Rule>): void {
  if (!isRecord(options)) throw invalid(`${where} must be an object, but it is ${describe(options)}.`)
  const unknown = Object.keys(options).find((name) => !Object.hasOwn(rules, name))
  if (unknown !== undefined) {
    throw invalid(`${where}: there is no option "${unknown}". Use one of: ${Object.keys(rules).join(', ')}.`)
  }
  for (const [name, each] of Object.entries(rules)) {
    const value = options[name]
    const isValid = value === undefined ? !each.required : each.accepts(value)
    if (!isValid) throw invalid(`${where}: "${name}" must be ${each.expected}, but it is ${describe(value)}.`)
  }
}

export function invalid(message: string): LapwiseError {
  return new LapwiseError('invalid_argument', message)
}

function describe(value: unknown): string {
  if (value === undefined) return 'missing'
  if (typeof value === 'string') return JSON.stringify(value.slice(0, 40))
  if (typeof value === 'number' || typeof value === 'boolean' || value === null) return String(value)
  return Array.isArray(value) ? 'an array' : `of type ${typeof value}`
}
