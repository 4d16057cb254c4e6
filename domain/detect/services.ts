// The servers that a repository's CI gives its tests, or else those of its Compose file.

import { type Data, entriesOf, listOf } from '../gate/part.ts';
import { kindOf, type Service, Services, USUAL_PORTS, VARIABLE_NAME } from '../gate/services.ts';
import { commandsIn } from '../gate/shell.ts';
import type { Tree } from '../gate/tree.ts';
import { shellWord } from '../text/commands.ts';
import { GITLAB, gitlabJobs, readYaml, workflowJobs, workflowsOnChanges } from './ci.ts';

/** A service as one of those files has it. */
interface Named {
  name: string;
  image: string;
  env: Record<string, string>;
  /** Such as `5433:5432`. */
  ports?: unknown;
  args?: string[];
  ready?: string;
  /** The variables of the job that uses it. */
  jobEnv?: Record<string, string>;
}

const COMPOSE = /^(docker-)?compose([.-](test|ci|dev)\w*)?\.ya?ml$/;
/** A Compose file also has the app itself, proxies and consoles. Only these are what tests store things in. */
const STORES =
  /(^|\/)(postgres|postgis|pgvector|timescaledb|redis|valkey|mysql|mariadb|mongo|memcached|rabbitmq|nats|minio|elasticsearch|opensearch|clickhouse-server)([:@]|$)/;
/** GitLab gives a service all of its job's variables. These are the ones that images read. */
const FOR_IMAGES = /^(POSTGRES|MYSQL|MARIADB|MONGO|RABBITMQ|REDIS|MINIO)_/;

/** A list of `NAME=value`, or a map. What the CI works out at run time is left as it is written. */
function variablesIn(...sources: unknown[]): Record<string, string> {
  const entries = sources.flatMap((source) =>
    Array.isArray(source)
      ? source.map((line) => String(line).split(/=(.*)/s))
      : Object.entries(Object(source)).map(([name, value]) => [name, Object(value).value ?? value]),
  );
  return Object.fromEntries(
    entries.flatMap(([name, value]) => (value === null || value === undefined ? [] : [[name, withDefaults(value)]])),
  );
}

/** Compose's `${NAME:-value}` is that value where nothing is set. */
const withDefaults = (value: unknown): string => String(value).replace(/\$\{\w+:?-([^}]*)\}/g, '$1');
const wordsOf = (command: unknown): string[] | undefined =>
  typeof command === 'string' ? commandsIn(command)[0] : Array.isArray(command) ? command.map(String) : undefined;

async function inWorkflows(tree: Tree): Promise<Named[]> {
  return (await workflowsOnChanges(tree)).flatMap(({ data }) =>
    workflowJobs(data).flatMap((job) =>
      Object.entries(Object(job.services)).map(([name, given]) => {
        const { image, env, ports, options = '' }: Data = typeof given === 'string' ? { image: given } : Object(given);
        const [, ...ready] = /--health-cmd[= ]\s*(?:"([^"]*)"|'([^']*)'|(\S+))/.exec(String(options)) ?? [];
        const jobEnv = variablesIn(data.env, job.env, ...listOf(job.steps).map((step) => Object(step).env));
        return { name, image: String(image ?? ''), env: variablesIn(env), ports, ready: ready.find(Boolean), jobEnv };
      }),
    ),
  );
}

async function inGitlab(tree: Tree): Promise<Named[]> {
  const pipeline = readYaml(await tree.read(GITLAB));
  return gitlabJobs(pipeline).flatMap((value) =>
    listOf(value('services') ?? Object(pipeline.default).services ?? pipeline.services).map((given) => {
      const {
        name: image,
        alias,
        command,
        variables,
      }: Data = typeof given === 'string' ? { name: given } : Object(given);
      const jobEnv = variablesIn(pipeline.variables, value('variables'));
      const shared = Object.fromEntries(Object.entries(jobEnv).filter(([name]) => FOR_IMAGES.test(name)));
      const [name = ''] = String(
        alias ??
          String(image)
            .replace(/[:@][^/]*$/, '')
            .replaceAll('/', '-'),
      ).split(/[, ]/);
      const env = variablesIn(shared, variables);
      return { name, image: String(image ?? ''), env, args: wordsOf(command), jobEnv };
    }),
  );
}

async function inCompose(tree: Tree): Promise<Named[]> {
  const files = tree.paths.filter((path) => COMPOSE.test(path));
  const file = files.find((path) => /test|ci/.test(path)) ?? files.sort((a, b) => a.length - b.length)[0];
  if (!file) return [];
  return entriesOf(readYaml(await tree.read(file)).services).flatMap(([name, service]) => {
    const image = withDefaults(service.image);
    if (service.build || service.profiles || !STORES.test(image)) return [];
    const { test = [] } = Object(service.healthcheck);
    const [form, ...words] = typeof test === 'string' ? ['CMD-SHELL', test] : listOf(test).map(withDefaults);
    const ready = (form === 'CMD' ? words.map(shellWord) : words).join(' ').replaceAll('$$', '$');
    const { environment, ports, command } = service;
    return { name, image, env: variablesIn(environment), ports, args: wordsOf(command), ready };
  });
}

function portsOf(ports: unknown): { outer?: number; inner?: number } {
  const [first] = listOf(ports);
  const { published, target } = Object(first);
  const numbers = target
    ? [published, target]
    : withDefaults(first)
        .replace(/\/tcp$/, '')
        .split(':')
        .slice(-2);
  const [inner, outer] = numbers.reverse().map((port) => Number(port) || undefined);
  return { outer, inner };
}

/** The job's variables that lead to the service, with the port left open. */
function leadingTo({ name, jobEnv = {} }: Named, port: number | undefined): Record<string, string> {
  const byName = new RegExp(`(?<=@|//)${name.replace(/\W/g, '\\$&')}(:\\d+)?(?=/|$)`);
  const local = new RegExp(`(?<=localhost:|127\\.0\\.0\\.1:|^)${port}\\b`);
  const entries = Object.entries(jobEnv).flatMap(([variable, given]) => {
    const value = given
      .replace(/\$\{\{\s*job\.services\.([\w-]+)\.ports\[[^\]]*\]\s*\}\}/g, (all, of) => (of === name ? '$PORT' : all))
      .replace(byName, '127.0.0.1:$$PORT')
      .replace(/^\d+$/.test(given) && !/PORT/.test(variable) ? /$^/ : local, '$$PORT');
    const leads = value !== given && !value.replaceAll('$PORT', '').includes('$') && VARIABLE_NAME.test(variable);
    if (given === name && /HOST/.test(variable)) return [[variable, '127.0.0.1']];
    return leads ? [[variable, value]] : [];
  });
  return Object.fromEntries(entries);
}

function serviceOf(named: Named): Service | null {
  const { image, args, ready } = named;
  const [, official, tag = ''] = /^(?:docker\.io\/)?(?:library\/)?(postgres|redis)(?::(.*))?$/.exec(image) ?? [];
  const kind = official === 'redis' && args ? undefined : kindOf({ image: official });
  if (!kind && /^$|\$|(^|\/)docker(:|$)/.test(image)) return null;
  const { outer, inner } = portsOf(named.ports);
  const speaks = kind ?? kindOf({ image });
  const usual = inner ?? (speaks && USUAL_PORTS[speaks]);
  const env = Object.entries(named.env).filter(
    ([name, value]) => !value.includes('$') && (!kind || (kind === 'postgres' && name.startsWith('POSTGRES_'))),
  );
  const keys = {
    ...(kind ? { kind, version: /^\d+/.exec(tag)?.[0] } : { image, args, imagePort: inner, ready }),
    port: outer === usual ? undefined : outer,
    env: Object.fromEntries(env),
    variables: leadingTo(named, outer ?? usual),
  };
  const isEmpty = (value: unknown): boolean => !value || (typeof value === 'object' && Object.keys(value).length === 0);
  return Object.fromEntries(Object.entries(keys).filter(([, value]) => !isEmpty(value)));
}

export async function servicesOf(tree: Tree): Promise<Services> {
  const inCi = [...(await inWorkflows(tree)), ...(await inGitlab(tree))];
  const services: Services = {};
  for (const named of inCi.length > 0 ? inCi : await inCompose(tree)) {
    const [name, service] = [named.name.replace(/[^\w-]/g, '-'), serviceOf(named)];
    // Several jobs name the same server, under one name or on one port.
    if (!service || name in services || !Services.safeParse({ ...services, [name]: service }).success) continue;
    services[name] = service;
  }
  return services;
}
