import { invalid } from '../../core/options.ts'

const ADVICE =
  'Write it as postgres://user:password@host:5432/database. In the user and the password, write @ / ? # as ' +
  '%40 %2F %3F %23, or put the password in PGPASSWORD.'

/** A store's URL as it may be shown. One in which the password cannot be told from the rest is refused, unquoted. */
export function withoutPassword(text: string): string {
  const url = typeof text === 'string' && /^postgres(ql)?:\/\//i.test(text) ? URL.parse(text) : null
  // An "@" after the host means that a character in the password has ended the host early.
  if (!url || url.hash || `${url.pathname}${url.search}`.includes('@')) {
    throw invalid(`The URL of the PostgreSQL store is not valid. ${ADVICE}`)
  }
  url.password = ''
  url.searchParams.delete('password')
  url.searchParams.delete('sslpassword')
  return url.href
}
