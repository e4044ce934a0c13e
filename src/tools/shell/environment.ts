// Only what is named here is passed on, since a key can be stored under any name.
const BASICS = /^(HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_\w+|TZ|CI|PATH|(LD_LIBRARY_|PKG_CONFIG_|MAN)PATH)$/
const TOOLCHAINS = [
  /^(JAVA|MAVEN|GRADLE_USER|ANDROID|CARGO|RUSTUP|GEM|PNPM|VOLTA|COREPACK|CUDA|XDG_(CACHE|CONFIG|DATA))_HOME$/,
  /^(PYENV|RBENV|DOTNET)_(ROOT|VERSION)$/,
  /^(NODE_|GEM_|PYTHON|CLASS|GO)PATH$/,
  /^(NODE_ENV|NVM_DIR|ASDF_DATA_DIR|VIRTUAL_ENV|CONDA_PREFIX|GOROOT|GOFLAGS|RUSTUP_TOOLCHAIN|CC|CXX)$/,
]
const CONNECTIONS = /^((https?|all|no)_proxy|SSH_AUTH_SOCK|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS)$/i

/** Nobody is there to answer a prompt or turn a page. */
const UNATTENDED = { TERM: 'dumb', NO_COLOR: '1', PAGER: 'cat', GIT_EDITOR: 'true', GIT_TERMINAL_PROMPT: '0' }

/** The variables of this process that a command needs to find its tools and, if it has one, the network. */
export function commandEnvironment(hasNetwork: boolean): NodeJS.ProcessEnv {
  const allowed = [BASICS, ...TOOLCHAINS, ...(hasNetwork ? [CONNECTIONS] : [])]
  const kept = Object.entries(process.env).filter(([name]) => allowed.some((pattern) => pattern.test(name)))
  return { ...Object.fromEntries(kept), ...UNATTENDED }
}
