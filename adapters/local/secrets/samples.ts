/** Tests and manuals are full of logins such as `user:pass@example.com` and `postgres:postgres@localhost`. */
const SAMPLE_LOGIN =
  /^[\w+]*:\/\/([\w-]+):(\1|pass(wd|word)?|secret|test)@(localhost|127\.0\.0\.1|([\w-]+\.)*example\.(com|net|org))(:\d+)?([/?][^@]*)?$/i;

export const hasSampleLogin = (url: string): boolean => SAMPLE_LOGIN.test(url);
