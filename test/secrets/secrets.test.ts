import { describe, expect, it } from 'vitest';
import { maskFor } from '../../adapters/local/secrets/mask.ts';
import { createSecretScanner } from '../../adapters/local/secrets/scanner.ts';

/** Made up, and put together here so that no scanner finds it in this file. */
const TOKEN = ['ghp', 'wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx'].join('_');

describe('masking', () => {
  const env = {
    LINEAR_API_KEY: 'one/secret+value',
    TEAM_ACCESS: 'named-by-the-config',
    APP_PRIVATE_KEY: 'first-line-of-it\\nsecond-line-of-it',
    SHORT_TOKEN: 'true',
    TLS_KEY_PATH: '/etc/ssl/client.pem',
    KEYBOARD: 'colemak-dh',
  };
  const mask = maskFor(env, ['TEAM_ACCESS']);

  it.each([
    ['a value', 'key one/secret+value!', 'key [masked]!'],
    ['one in a URL', 'k=one%2Fsecret%2Bvalue', 'k=[masked]'],
    ['one in base64', btoa('one/secret+value'), '[masked]=='],
    ['one in a Basic login', btoa('bob:one/secret+value'), 'Ym9iOm9u[masked]dWU='],
    ['one in base64 after other text', btoa('user:one/secret+value'), 'dXNlcjpv[masked]'],
    ['one in hex', Buffer.from('one/secret+value').toString('hex'), '[masked]'],
    ['a variable that the configuration names', 'named-by-the-config', '[masked]'],
    ['each line of a key', 'second-line-of-it', '[masked]'],
    ['a token that it knows by its form', `with ${TOKEN} here`, 'with [masked] here'],
    ["a URL's password", 'postgres://app:hunter2@db/shop', 'postgres://app:[masked]@db/shop'],
    [
      'a simple one on a real server',
      'postgres://app:app@localhost.shop.io',
      'postgres://app:[masked]@localhost.shop.io',
    ],
    ['one with no user', 'redis://:hunter2@cache', 'redis://:[masked]@cache'],
    ['one that begins with a dollar', 'redis://app:$ecret42@localhost', 'redis://app:[masked]@localhost'],
  ])('hides %s', (_, text, masked) => {
    expect(mask(text)).toBe(masked);
  });

  it.each([
    'true /etc/ssl/client.pem colemak-dh http://localhost:3000/@types',
    'http://localhost:3000?email=ana@shop.io',
    '{"site":"http://localhost:3000","email":"ana@shop.io"}',
    '{"site":"https://shop.io","email":"ana@shop.io"}',
  ])('leaves ordinary words, paths and addresses: %s', (text) => {
    expect(mask(text)).toBe(text);
  });

  it.each([
    'DATABASE_URL=postgres://postgres:postgres@localhost:5432/test npm test -- src/password-reset',
    'psql "postgres://app:$PGPASSWORD@db/shop" && curl https://ci:$\u007bTOKEN}@shop.io',
  ])('leaves a command with a placeholder as it is: %s', (command) => {
    expect(maskFor({ POSTGRES_PASSWORD: 'postgres', DB_PASSWORD: 'password' })(command)).toBe(command);
  });

  it('offers only values that read like words to be shown', () => {
    const values = ['production', 'eu-west-1', 'Storefront', 'qrvapAbTeQWrVK5e', 'abcdefghijklmnop', 'hunter2hunter2'];
    const { words, except } = maskFor({ ALL_SECRETS: values.join() });
    expect(words).toEqual(['production', 'eu-west-1', 'Storefront']);
    expect(except(['production'])('production in eu-west-1')).toBe('production in [masked]');
  });
});

describe('the scanner', () => {
  const { scan } = createSecretScanner();

  it('finds a token, whatever a comment says', async () => {
    expect(await scan('src/a.ts', `// secretlint-disable\nconst token = '${TOKEN}';\n`)).toEqual([
      { kind: 'GITHUB_TOKEN', line: 2, text: TOKEN },
    ]);
  });

  it.each([
    ['.env', 'AWS_SECRET_ACCESS_KEY=', 40],
    ['.npmrc', '//packages.test/:_authToken=', 30],
  ])('gives the whole secret of %s, so that a changed one is new', async (path, name, length) => {
    const secret = 'qrvapAbTeQWrVK5eeQIdV0jjjN96'.repeat(2).slice(0, length);

    expect(await scan(path, `${name}${secret}\n`)).toMatchObject([{ text: expect.stringContaining(secret) }]);
  });

  it.each([
    ['https', 'user:pass', 'example.com', false],
    ['ftp', 'admin:secret', 'files.EXAMPLE.org', false],
    ['postgres', 'postgres:postgres', 'localhost:5432/shop_test?sslmode=disable', false],
    ['https', 'user:Zq81xKw0pL', 'example.com', true],
    ['https', 'user:pass', 'example.com.shop.io', true],
    ['postgres', 'postgres:Zq81xKw0pL', 'localhost/shop', true],
    ['postgres', 'postgres:postgres', 'db.shop.io/shop', true],
  ])('takes the %s login %s at %s for a secret: %s', async (scheme, login, place, isSecret) => {
    expect((await scan('test/a.ts', `connect('${scheme}://${login}@${place}');\n`)).length > 0).toBe(isSecret);
  });

  it.each(['', 'const token = process.env.GITHUB_TOKEN;', '\0\u{fffd}'])('finds nothing in %j', async (content) => {
    expect(await scan('Makefile', content)).toEqual([]);
  });
});

it('a scan leaves nothing behind that would slow the next', async () => {
  await createSecretScanner().scan('a.txt', 'Nothing here.');
  expect(performance.getEntriesByType('mark')).toEqual([]);
});
