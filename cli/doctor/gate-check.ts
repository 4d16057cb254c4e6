// What `doctor` says of a run of set-up and the gate on the base.

import { takePictures } from '../../activities/evidence/pictures.ts';
import { checkMessage, sampleMessage } from '../../activities/gate/commit-checks.ts';
import { type Breakage, breakSources, gateOnBase, wrongVersions } from '../../activities/gate/proof.ts';
import { charterAt, type LocalContext } from '../../activities/workspace/context.ts';
import { imageOf } from '../../activities/workspace/image.ts';
import { ServiceFault } from '../../activities/workspace/service-faults.ts';
import { identifyServices } from '../../activities/workspace/services.ts';
import { failure, ok, warning } from '../../adapters/diagnosis.ts';
import { type Failure, short } from '../../domain/card/work.ts';
import type { Pictures } from '../../domain/evidence/pictures.ts';
import { failureExcerpt } from '../../domain/gate/failure-lines.ts';
import { excerpt } from '../../domain/limits.ts';
import type { Diagnosis } from '../../domain/ports/adapter.ts';
import type { Registry } from '../../domain/ports/host.ts';
import { code, pathList, plural } from '../../domain/text/markdown.ts';
import type { LocalRun } from './local-context.ts';

const NOT_FOUND = [
  /^(?:\S*sh|\S+: (?:line )?\d+): ([\w.+-]+): (?:command )?not found$/m,
  /^(?:\S*make(?:\[\d+\])?|\S*env): \W?([\w.+-]+)\W?: (?:No such file|Command not found)/m,
  /^error: no such command: .([\w-]+)/m,
];
const NO_LOGIN =
  /\b(E40[13]|ENEEDAUTH|40[13]\W+(Client Error: )?(Unauthorized|Forbidden)|(Unauthorized|Forbidden)\W+40[13])\b/;
/** Its proxy answers 403 too. */
const REFUSED = /^The sandbox refused a connection to (\S+)\. To allow/m;

export const registriesText = (registries: Registry[]): string =>
  registries.map(({ host, source }) => `${host} (${source})`).join(', ') || 'none';

/** The causes that lie in the machine and can be told from the output. */
export function causeOf({ tail: output }: Failure, image?: string): { text: string; fix: string } | null {
  const tool = NOT_FOUND.map((pattern) => pattern.exec(output)?.[1]).find(Boolean);
  if (tool)
    return {
      text: `${code(tool)} is not installed`,
      fix: image
        ? `Add ${code(tool)} to the image ${image}, or set \`image: false\` in the charter.`
        : `Install ${code(tool)}, and put it on the PATH that Jidoka starts with.`,
    };
  if (!NO_LOGIN.test(output)) return null;
  const host = REFUSED.exec(output)?.[1];
  if (host) return { text: `the sandbox refused a connection to ${host}`, fix: 'Allow it with `allow.hosts`.' };
  const fix =
    "Your own logins stay out of the sandbox. Give set-up a registry's token with `setupEnv`, and allow any other host with `allow.hosts`.";
  return { text: 'a server refused the request', fix };
}

export function diagnoseGate(run: LocalRun): Promise<Diagnosis[]> {
  const fix = `Correct \`services\` in the charter, or this host. The whole output is in ${run.logFile}.`;
  return gateLines(run).catch((error) =>
    error instanceof ServiceFault ? [failure('services', error.account, fix)] : Promise.reject(error),
  );
}

async function serviceLines({ context, base }: LocalRun): Promise<Diagnosis[]> {
  const { services } = await charterAt(context.project, base);
  const running = Object.entries(await identifyServices(context, services));
  if (running.length === 0) return [];
  const text = `Each checkout gets ${running.map(([name, what]) => `${code(name)} (${what})`).join(', ')}.`;
  if (context.project.services.privatePorts) return [ok('services', text)];
  const ports = Object.values(services).some(({ port }) => port)
    ? 'Checkouts take turns, since a service has a `port`.'
    : 'Each has a port of its own, which tests have to read from variables such as DATABASE_URL.';
  return [ok('services', `${text} They are on this host's loopback. ${ports}`)];
}

async function gateLines(run: LocalRun): Promise<Diagnosis[]> {
  const { context, base, logFile } = run;
  const { image, leftAside, failure: noImage } = await imageOf(context, await charterAt(context.project, base));
  if (noImage)
    return [failure('image', excerpt(noImage.tail, 1500), `No card can begin. The whole output is in ${logFile}.`)];
  const registries = await context.project.packages.allowRegistries(base);
  const versions = await wrongVersions(context, base);
  const { failure: red, inSetUp, flaky } = await gateOnBase(context, base);
  const install = image
    ? 'Use an image that has that version.'
    : 'Install that version, and put it on the PATH that Jidoka starts with.';
  const found = [
    ...(image ? [ok('image', `Set-up, turns and gates run in ${image.name} (${image.digest}).`)] : []),
    ...(leftAside
      ? [
          warning(
            'image',
            leftAside,
            "To do without it on purpose, set `image: false` in the charter or the project's configuration.",
          ),
        ]
      : []),
    ok('registries', `Packages come from ${registriesText(registries)}.`),
    ...(await serviceLines(run)),
    ...versions.map((text) => (red ? failure : warning)('tools', text, install)),
  ];
  if (red) return [...found, failureOn(base, red, inSetUp ? 'set-up' : 'gate', logFile, image?.name)];
  const passed = flaky
    ? warning('base', 'The gate was red and then green, so it is flaky.', `See ${logFile}.`)
    : ok('base', `Set-up and the gate pass on ${short(base)}.`);
  const pictures = await takePictures(context, { base, head: base });
  return [
    ...found,
    passed,
    ...breakageLines(await breakSources(context, base)),
    ...(pictures ? [previewLine(pictures)] : []),
    ...(await messageLines(context, base)),
  ];
}

async function messageLines(context: LocalContext, base: string): Promise<Diagnosis[]> {
  const charter = await charterAt(context.project, base);
  const unreal = charter.signOff && context.project.identity.email.endsWith('@localhost');
  const lines = unreal
    ? [warning('commits', 'A sign-off needs a real address, and this one is at localhost.', 'Set `identity.email`.')]
    : [];
  if (charter.commitCheck.length === 0) return lines;
  const red = await checkMessage(context, charter, base, sampleMessage(context.project, charter));
  if (!red) return [...lines, ok('commits', "A card's message passes the repository's check.")];
  const text = `${code(red.name)} refuses a typical card's message, so cards will need a repair.\n${excerpt(red.tail, 1000)}`;
  return [...lines, warning('commits', text, 'Give `commit` the form that it wants.')];
}

function previewLine({ pictures, problems }: Pictures): Diagnosis {
  if (problems.length === 0) return ok('preview', `The app starts, and gives ${plural(pictures.length, 'picture')}.`);
  return warning('preview', problems.join('\n'), 'Check `preview` in the charter.');
}

function failureOn(base: string, red: Failure, subject: string, logFile: string, image?: string): Diagnosis {
  const cause = causeOf(red, image);
  const text = `${code(red.name)} fails on the base at ${short(base)}${cause ? `: ${cause.text}` : ''}.`;
  const fix = cause?.fix ?? `Fix the base, or correct the command. The whole output is in ${logFile}.`;
  return failure(subject, `${text}\n${failureExcerpt(red.tail.trim(), 1500, excerpt)}`, fix);
}

export function breakageLines(breakages: Breakage[]): Diagnosis[] {
  const paths = (noticed: boolean): string =>
    pathList(breakages.flatMap((each) => (each.noticed === noticed ? each.path : [])));
  const [seen, missed] = [paths(true), paths(false)];
  const subject = 'broken source';
  const fix = 'Add a command that builds or tests it to `gate`.';
  return [
    ...(seen ? [ok(subject, `The gate fails, as it should, with a deliberate error in ${seen}.`)] : []),
    ...(missed ? [warning(subject, `The gate stays green with a deliberate error in ${missed}.`, fix)] : []),
  ];
}
