import { accountFor } from '../account.ts';
import { type GlobalOptions, show } from '../output.ts';

export async function open(key: string | undefined, options: GlobalOptions & { print?: boolean }): Promise<void> {
  const { project } = options;
  const query = new URLSearchParams({ ...(project && { project }), ...(key && { view: 'card', key }) });
  const url = await (await accountFor(options)).signInLink(query.size > 0 ? `/?${query}` : '/');
  show(options, { url }, () => url);

  if (options.print || options.json || !process.stdout.isTTY) return;
  const { default: browse } = await import('open');
  // Where there is no browser, the link above is all that is needed.
  await browse(url).catch(() => {});
}
