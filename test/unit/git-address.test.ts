import t from 'tap'
import { parseGitAddress, repositoryKey, repositoryName } from '../../src/client/source/git-url.ts'

const APP = 'https://github.com/team/app'

const ADDRESSES: [typed: string, expected: object][] = [
  [`${APP}.git`, { url: `${APP}.git` }],
  [` ${APP}/\n`, { url: APP }],
  ['github.com/team/app', { url: APP }],
  [`git+${APP}.git@v1.2`, { url: `${APP}.git`, revision: 'v1.2' }],
  [`${APP}#feature/x`, { url: APP, revision: 'feature/x' }],
  [`${APP}#readme`, { url: APP }],
  [`${APP}?tab=readme-ov-file#usage`, { url: APP }],
  [`${APP}/issues/3`, { url: APP }],
  [`${APP}/tree/feature/x/docs`, { url: APP, revisionAndPath: 'feature/x/docs' }],
  [`${APP}/blob/main/devfile.yaml#L3`, { url: APP, revisionAndPath: 'main/devfile.yaml' }],
  [`${APP}/pull/12/files`, { url: APP, revision: 'refs/pull/12/head' }],
  [`${APP}/releases/tag/v1%2B2`, { url: APP, revisionAndPath: 'v1+2' }],
  ['https://gitlab.com/a/b/c/-/tree/main?ref_type=heads', { url: 'https://gitlab.com/a/b/c', revisionAndPath: 'main' }],
  [
    'https://gitlab.com/a/b/-/merge_requests/4/diffs',
    { url: 'https://gitlab.com/a/b', revision: 'refs/merge-requests/4/head' },
  ],
  ['https://gitlab.com/a/b/src/app.git', { url: 'https://gitlab.com/a/b/src/app.git' }],
  ['https://codeberg.org/a/b/src/branch/dev', { url: 'https://codeberg.org/a/b', revisionAndPath: 'dev' }],
  ['https://bitbucket.org/a/b/src/dev/', { url: 'https://bitbucket.org/a/b', revisionAndPath: 'dev' }],
  [
    'https://git.example.com/projects/PAY/repos/app/browse/api?at=refs%2Fheads%2Fdev',
    { url: 'https://git.example.com/scm/pay/app.git', revision: 'dev', path: 'api' },
  ],
  [
    'https://org@dev.azure.com/org/p/_git/app?version=GBdev',
    { url: 'https://dev.azure.com/org/p/_git/app', revision: 'dev' },
  ],
  ['https://dev:s3cret@git.example.com:8443/app.git', { url: 'https://git.example.com:8443/app.git' }],
  ['git@github.com:team/app.git', { url: 'git@github.com:team/app.git' }],
  ['git@github.com:team/app.git@dev', { url: 'git@github.com:team/app.git', revision: 'dev' }],
  ['work:team/app#dev', { url: 'work:team/app', revision: 'dev' }],
  [
    'ssh://git:s3cret@git.example.com:2222/app.git#dev',
    { url: 'ssh://git@git.example.com:2222/app.git', revision: 'dev' },
  ],
]

t.test('addresses as people paste them', async (t) => {
  for (const [typed, expected] of ADDRESSES) {
    const { fetchUrl: _, ...address } = parseGitAddress(typed) ?? {}
    t.strictSame(JSON.parse(JSON.stringify(address)), expected, typed.trim())
  }
})

t.test('what no cluster could clone is no address', async (t) => {
  const others = ['app', './a/b/c', '/srv/app.git', 'file:///srv/app.git', 'C:\\app', '-oOption=x:y', 'ext::program']
  for (const typed of others) t.equal(parseGitAddress(typed), undefined, typed)
  t.throws(() => parseGitAddress('https://dev:s3cret@/'), /^the source is not a valid URL$/)
})

t.test('one repository has one key and one name', async (t) => {
  const forms = [`${APP}.git`, `${APP}/`, 'git@github.com:Team/app.git', 'ssh://git@github.com:22/team/app']
  t.same(new Set(forms.map(repositoryKey)), new Set(['github.com/team/app']))
  t.same(new Set(forms.map(repositoryName)), new Set(['app']))
})

t.test('a password in an address of any other form is refused, and not repeated', async (t) => {
  const forms = ['oauth2:s3cret@', 'dev@example.com:s3cret@', 'dev:a/s3cret@', 'dev:a#s3cret@', 'ssh://dev:a/s3cret@']
  for (const start of forms) {
    for (const rest of ['git.example.com/t/app.git', 'host:t/app.git', 'host/t/app.git@dev']) {
      t.throws(() => parseGitAddress(start + rest), /^the address seems to hold a password(?!.*s3cret)/, start + rest)
    }
  }
  t.equal(parseGitAddress('ssh://git:a@s3cret@host/app.git')?.url, 'ssh://git@host/app.git')
  t.equal(parseGitAddress('git@host:team/app.git@feature/x')?.revision, 'feature/x')
})
