import { describe, expect, it } from 'vitest';
import { type MachineSettings, machineSettings, packageVariables } from '../../adapters/local/packages/machine.ts';
import { createPackages } from '../../adapters/local/packages/packages.ts';
import { routesTo } from '../../adapters/local/packages/routes.ts';
import { goOnMac } from '../../adapters/local/sandbox/variables.ts';
import { folder } from '../agents/turn.ts';
import { mirrorOf } from './bases.ts';

const NPM = 'registry.npmjs.org';
const YARN = `${NPM} registry.yarnpkg.com repo.yarnpkg.com`;
const PYPI = 'pypi.org files.pythonhosted.org';
const CRATES = 'index.crates.io static.crates.io';
const MAVEN = 'repo.maven.apache.org repo1.maven.org';
const GITHUB = 'github.com codeload.github.com';
const sorted = (hosts: string) => hosts.split(' ').filter(Boolean).sort();

async function hostsOf(base: Record<string, string>) {
  const options = {
    mirror: mirrorOf({ base }),
    sandbox: undefined,
    cacheDir: '',
    settings: () => [],
    secrets: () => [],
  };
  return (await createPackages(options).allowRegistries('base')).map(({ host }) => host).sort();
}

describe("a repository's files", () => {
  it.for([
    [
      'a/b/package-lock.json',
      '{"resolved": "https://u:p@own.test:8443/a.tgz", "funding": {"url": "https://no.test"}}',
      `${NPM} own.test:8443`,
    ],
    ['package-lock.json', '{"resolved": "git+ssh://git@github.com/a/b.git#1"}', `${NPM} ${GITHUB}`],
    [
      'package.json',
      '{"homepage": "https://no.test", "dependencies": {"a": "a/b", "c": "gitlab:c/d"}}',
      `${NPM} ${GITHUB} gitlab.com`,
    ],
    ['package.json', '{"packageManager":"yarn@4.5.0","homepage":"https://no.test"}', YARN],
    ['package.json', '{"packageManager":"pnpm@9.0.0","homepage":"https://no.test"}', NPM],
    [
      'pnpm-lock.yaml',
      'resolution: {tarball: https://own.test/a.tgz}\ndeprecated: see https://no.test',
      `${NPM} own.test`,
    ],
    ['yarn.lock', 'a@1:\n  resolved "http://10.1.2.3:4873/a.tgz#1"', `${YARN} 10.1.2.3:4873`],
    ['yarn.lock', '  resolution: "a@npm:1::__archiveUrl=https%3A%2F%2Fown.test%2Fa.tgz"', `${YARN} own.test`],
    ['bun.lock', '"a": ["a@1.0.0", "https://own.test/a.tgz", {}, "sha512-x"],', `${NPM} own.test`],
    ['.npmrc', '@auth0:registry=https://own.test/\n# registry=https://no.test', `${NPM} own.test`],
    ['.yarnrc.yml', 'npmScopes:\n  a:\n    npmRegistryServer: https://own.test', `${YARN} own.test`],
    [
      'requirements/dev.txt',
      '--extra-index-url https://own.test/simple\na  # https://no.test\ngit+https://git.test/a',
      `${PYPI} own.test git.test`,
    ],
    [
      'uv.lock',
      'source = { registry = "https://own.test/simple" }\nsdist = { url = "https://files.test/a" }',
      `${PYPI} own.test files.test`,
    ],
    ['poetry.lock', '[package.source]\nurl = "https://own.test/simple"', `${PYPI} own.test`],
    [
      'pyproject.toml',
      '[project.urls]\nHome = "https://no.test"\n[[tool.uv.index]]\nurl = "https://own.test"',
      `${PYPI} own.test`,
    ],
    ['tools/go.mod', 'module no.test/a', 'proxy.golang.org sum.golang.org'],
    [
      'Cargo.lock',
      'source = "registry+https://github.com/rust-lang/crates.io-index"\nsource = "git+https://git.test/a#1"',
      `${CRATES} git.test`,
    ],
    ['.cargo/config.toml', '[registries.own]\nindex = "sparse+https://own.test/"', 'own.test'],
    [
      'pom.xml',
      '<url>https://no.test</url><repositories><repository><url>https://own.test/m2</url></repository></repositories>',
      `${MAVEN} own.test`,
    ],
    [
      'app/build.gradle.kts',
      'repositories { google()\nmaven { url = uri("https://own.test") } }',
      `${MAVEN} plugins.gradle.org dl.google.com own.test`,
    ],
    [
      'gradle/wrapper/gradle-wrapper.properties',
      'distributionUrl=https\\://services.gradle.org/a.zip',
      'services.gradle.org',
    ],
    ['Gemfile.lock', 'GEM\n  remote: https://own.test/', 'own.test'],
    [
      'package-lock.json',
      '"node_modules/prebuild-install": {}, "node_modules/nan": {}',
      `${NPM} github.com nodejs.org`,
    ],
    ['node_modules/a/package.json', '{}', ''],
    ['README.md', 'https://no.test', ''],
  ])('%s with %j', async ([path, text, hosts]) => {
    expect(await hostsOf({ [path]: text })).toEqual(sorted(hosts));
  });

  it('cannot name this machine or a metadata service', async () => {
    const hosts = [
      'localhost:7233',
      'a.localhost',
      '127.1',
      '0x7f000001',
      '0.0.0.0',
      '[::1]',
      '[::ffff:127.0.0.1]',
      '169.254.169.254',
      '[fd00:ec2::254]',
      '*.com',
    ];
    const lock = hosts.map((host) => `"resolved": "http://${host}/a.tgz"`).join('\n');

    expect(await hostsOf({ 'package-lock.json': lock })).toEqual([NPM]);
  });
});

describe("this machine's settings", () => {
  const MAVEN_SETTINGS = `<settings><!-- SECRET --><localRepository>/SECRET</localRepository>
    <servers><server><id>own</id><username>SECRET</username><password>SECRET</password><configuration><httpHeaders>
      <property><name>Private-Token</name><value>SECRET</value></property></httpHeaders></configuration></server></servers>
    <proxies><proxy><host>proxy.test</host><port>81</port><username>u</username><password>SECRET</password></proxy></proxies>
    <mirrors><mirror><id>own</id><url>https://own.test/m2</url><mirrorOf>*</mirrorOf></mirror></mirrors>
    <profiles><profile><properties><gpg.passphrase>SECRET</gpg.passphrase><db>SECRET</db><sonar.host.url>http://no.test</sonar.host.url></properties></profile></profiles>
  </settings>`;

  it.for([
    [
      '.npmrc',
      'registry=https://own.test/\n  //own.test/:_authToken=SECRET\n;_auth=SECRET\n//a/:_password="SECRET"\ninit-author-url=https://no.test',
    ],
    [
      '.npmrc',
      'registry=https://u:SECRET@own.test/\r\nproxy=http://u:SECRET@proxy.test:81\r\n',
      'http://u:SECRET@proxy.test:81',
    ],
    ['.yarnrc', 'registry "https://own.test"\n"//own.test/:_authToken" "SECRET=="'],
    ['.yarnrc.yml', 'npmRegistryServer: https://own.test\nnpmRegistries:\n  //own.test: { npmAuthIdent: "u:SECRET" }'],
    ['.bunfig.toml', '[install.scopes]\na = { token = "SECRET", url = "https://own.test" }'],
    ['.config/pip/pip.conf', '[global]\nextra-index-url =\n    https://u:SECRET@own.test/simple?a=b\ntimeout: 5'],
    ['.pip/pip.conf', '[global]\nindex-url: https://SECRET@own.test/simple'],
    ['.config/uv/uv.toml', '[[index]]\nurl = "https://u:SECRET@own.test/simple"\ndefault = true'],
    [
      process.platform === 'darwin' ? 'Library/Application Support/go/env' : '.config/go/env',
      'GOPROXY=https://u:SECRET@own.test,direct',
    ],
    ['.cargo/config.toml', '[registries.own]\nindex = "sparse+https://own.test/"\ntoken = "SECRET"'],
    ['.m2/settings.xml', MAVEN_SETTINGS, 'http://u:SECRET@proxy.test:81'],
    [
      '.gradle/gradle.properties',
      'mirror=https://own.test\nanything=SECRET\nsystemProp.https.proxyHost=proxy.test',
      'http://proxy.test:8080',
    ],
    ['.gradle/init.d/mirror.gradle', "maven { url 'https://own.test'\ncredentials { password = 'SECRET' } }"],
    [
      '.gradle/init.gradle',
      `def nexus = "SECRET" // it's SECRET\n/* SECRET */ maven { url "https://own.test"\ncredentials(Header) { value = """\nSECRET""" }\nh["a"] = 'a\\'SECRET' }`,
    ],
    ['.bundle/config', '---\nBUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: "https://own.test"\nBUNDLE_OWN__TEST: "u:SECRET"'],
  ])('~/%s names a mirror, and reaches the sandbox with no credential', ([path, text, proxy]) => {
    const settings = machineSettings({ PATH: '' }, folder({ [path]: text })).filter(({ inHome }) => inHome);

    expect(routesTo([], settings)).toMatchObject([{ host: 'own.test', source: `~/${path}`, local: true, proxy }]);
    expect(settings[0].text).toContain('https://own.test');
    expect(settings[0].text).not.toMatch(/SECRET|proxy\.test/);
  });

  it.for([
    [{ GOPRIVATE: 'git.test/team,*.no.test' }, 'git.test'],
    [{ OWN: 'https://own.test/npm' }, 'own.test'],
  ] as const)('%j leads to %s', ([env, host]) => {
    const settings = machineSettings({ ...env, PATH: '' }, folder({ '.npmrc': `registry=\${OWN}` }));

    expect(routesTo([], settings).map((route) => route.host)).toContain(host);
  });

  it("on macOS Go's addresses are plain http for port 443", () => {
    const settings = [
      { family: 'go', inHome: 'env', text: 'GOPROXY=https://own.test/go,direct\n' },
    ] as MachineSettings[];

    expect(goOnMac({}, settings)).toBe("export GOPROXY='http://own.test:443/go,direct'");
  });

  it('a file that cannot be parsed is kept out whole', () => {
    const home = folder({ '.cargo/config.toml': 'token = "SECRET' });

    expect(machineSettings({ PATH: '' }, home).at(-1)).toMatchObject({ text: '', confidential: true });
  });

  it('variables are passed on with no credential, and none that names a folder or describes a run of npm', () => {
    const plain = {
      GOFLAGS: '-mod=mod',
      COREPACK_INTEGRITY_KEYS: '',
      UV_DEFAULT_INDEX: 'https://uv.test',
      CARGO_REGISTRIES_OWN_INDEX: 'sparse+https://cargo.test/',
    };
    const secrets = [
      'COREPACK_NPM_TOKEN',
      'UV_PUBLISH_TOKEN',
      'UV_INDEX_OWN_PASSWORD',
      'CARGO_REGISTRY_TOKEN',
      'POETRY_PYPI_TOKEN_PYPI',
      'npm_config__auth',
    ];
    const dropped = [...secrets, 'PIP_CACHE_DIR', 'npm_config_local_prefix', 'MAVEN_OPTS'].map((name) => [
      name,
      'SECRET',
    ]);
    const env = { ...plain, ...Object.fromEntries(dropped), npm_config_registry: 'https://u:SECRET@npm.test/' };

    expect(packageVariables(env)).toEqual({ ...plain, npm_config_registry: 'https://npm.test/' });
    const settings = machineSettings({ ...env, PATH: '' }, folder()).filter(({ file }) => !file);
    expect(routesTo([], settings).map(({ host }) => host)).toEqual(['uv.test', 'cargo.test', 'npm.test']);
  });
});
