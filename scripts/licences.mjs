import { readdir, readFile } from 'node:fs/promises';

/** The licences of all the packages that an esbuild bundle holds. */
export async function licencesOf({ inputs }) {
  const packages = Object.keys(inputs).flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
  const licences = [...new Set(packages)].sort().map(async (dir) => {
    const { name, version, license } = JSON.parse(await readFile(`${dir}/package.json`, 'utf8'));
    const files = (await readdir(dir)).filter((entry) => /^(licen[cs]e|notice)/i.test(entry));
    const texts = await Promise.all(files.map((file) => readFile(`${dir}/${file}`, 'utf8')));
    return `# ${name} ${version}\n\n${texts.join('\n') || license}\n`;
  });
  return (await Promise.all(licences)).join('\n');
}
