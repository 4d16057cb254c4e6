// The servers that a charter gives each checkout.
import * as z from 'zod';

const KINDS = ['postgres', 'redis'] as const;
export type ServiceKind = (typeof KINDS)[number];

export const MOST_SERVICES = 10;
export const USUAL_PORTS: Record<ServiceKind, number> = { postgres: 5432, redis: 6379 };
const IMAGES: Record<ServiceKind, RegExp> = {
  postgres: /(^|\/)(postgres|postgis|pgvector|timescaledb)([:@]|$)/,
  redis: /(^|\/)(redis|valkey)([:@]|$)/,
};
/** The sandbox's own proxy listens on these. */
const TAKEN = [80, 443, 1080, 3128];

const SERVICE_NAME = /^(?!localhost$)[a-z][\w-]{0,39}$/i;
export const VARIABLE_NAME = /^[A-Za-z_]\w*$/;

const Port = z.coerce.number<number>().int().min(1).max(65_535);
const Command = z.string().trim().min(1);
const Value = z.union([z.string(), z.number(), z.boolean(), z.null()]).transform((value) => String(value ?? ''));

const Keys = z.strictObject({
  kind: z.enum(KINDS).optional().describe("Runs the host's own program, or else the official image."),
  version: z.coerce
    .string<string | number>()
    .regex(/^\d+$/, 'expected a major version, such as 16')
    .optional()
    .describe('The major version that a `kind` has to have.'),
  image: z
    .string()
    .regex(/^\w[\w./:@-]*$/, 'expected the name of an image, such as "mysql:8"')
    .optional()
    .describe('Runs this image, through Podman or Docker.'),
  args: z
    .array(z.string())
    .optional()
    .describe("More options for a `kind`'s server, or what takes the place of an image's own command."),
  command: Command.optional().describe('Runs this in the checkout. It listens on `$PORT`, and writes in `$DATA_DIR`.'),
  port: Port.refine((port) => !TAKEN.includes(port), `the sandbox itself listens on ${TAKEN.join(', ')}`)
    .optional()
    .describe('The port of `localhost` that it has to answer on. By default, its usual one where that is private.'),
  imagePort: Port.optional().describe('The port inside the image, where that is not `port` or the one it exposes.'),
  env: z
    .record(z.string().regex(/^[A-Za-z_][\w.-]*$/), Value)
    .optional()
    .describe('Variables for the service, such as `POSTGRES_DB`.'),
  variables: z
    .record(z.string().regex(VARIABLE_NAME), Value)
    .optional()
    .describe("Variables for the checkout's commands and agents. `$PORT` in one stands for the service's port."),
  ready: Command.optional().describe('A command that passes once it is ready. Without one, its port has to be open.'),
  startSeconds: z.coerce.number<number>().positive().optional().describe('How long it may take to start. Usually 120.'),
  afterSetup: z
    .preprocess((value: boolean | string) => (value === 'true' ? true : value === 'false' ? false : value), z.boolean())
    .optional()
    .describe('Starts it after set-up, for a command that set-up installs or builds.'),
});
export type Service = z.infer<typeof Keys>;

const Service = Keys.superRefine((service, context) => {
  const refuse = (message: string): void => context.addIssue({ code: 'custom', message });
  if ([service.kind, service.image, service.command].filter(Boolean).length !== 1)
    refuse('expected `postgres`, `redis`, or exactly one of `kind`, `image` and `command`');
  if (service.version && !service.kind) refuse('`version` goes with `kind`');
  if (service.args && service.command) refuse('`args` goes with `kind` or `image`');
  if (service.imagePort && !service.image) refuse('`imagePort` goes with `image`');
});

type Short = ServiceKind | `${ServiceKind}:${number}`;
type Written = Short | Short[] | Record<string, Short | null | z.input<typeof Keys>>;

/** `postgres:16` is a service and its name at once, and a service that is called `redis` needs to say no more. */
function spelledOut(written: Written): unknown {
  const short = (text: string): object => {
    const [kind, version] = text.split(/:(.*)/);
    return isKind(kind) ? { kind, ...(version && { version }) } : {};
  };
  if (typeof written === 'string' || Array.isArray(written)) {
    const words = [written].flat().flatMap((entry) => (typeof entry === 'string' ? entry.split(/[,\s]+/) : [entry]));
    const entries = words.flatMap((word): [string, unknown][] =>
      typeof word === 'string' ? (word ? [[word.replace(/:.*/, ''), word]] : []) : Object.entries(Object(word)),
    );
    return spelledOut(Object.fromEntries(entries) as Written);
  }
  const entries = Object.entries(written ?? {}).map(([name, value]) => {
    if (typeof value === 'string') return [name, short(/^\d+$/.test(value) ? `${name}:${value}` : value)];
    return [name, value?.kind || value?.image || value?.command ? value : { ...short(name), ...value }];
  });
  return Object.fromEntries(entries);
}

export const Services = z.preprocess(
  spelledOut,
  z.record(z.string(), Service).superRefine((services, context) => {
    const names = Object.keys(services);
    if (names.length > MOST_SERVICES) context.addIssue(`expected at most ${MOST_SERVICES} services`);
    for (const [nth, name] of names.entries()) {
      const refuse = (message: string): void => context.addIssue({ code: 'custom', path: [name], message });
      const port = portOf(services[name]);
      const other = names.slice(0, nth).find((earlier) => port && portOf(services[earlier]) === port);
      if (other) refuse(`${other} has port ${port} already. Give this one another \`port\``);
      if (!SERVICE_NAME.test(name)) refuse('expected a name of letters, digits and dashes');
    }
  }),
);
export type Services = Record<string, Service>;

const isKind = (name = ''): name is ServiceKind => KINDS.some((kind) => kind === name);

/** What it speaks, where Jidoka knows that. */
export const kindOf = ({ kind, image = '' }: Service): ServiceKind | undefined =>
  kind ?? KINDS.find((known) => IMAGES[known].test(image));

/** The port that it answers on in a checkout's own network, where the charter alone tells. */
export function portOf(service: Service = {}): number | undefined {
  const kind = kindOf(service);
  const usual = service.imagePort ?? (kind && USUAL_PORTS[kind]);
  return service.port ?? (usual && isOffered(usual) ? usual : undefined);
}

export const isOffered = (port: number): boolean => !TAKEN.includes(port);

/** Who logs in to a Postgres, as its official image reads that from its variables. */
export function loginOf({ env = {} }: Service): { user: string; database: string; password?: string } {
  const user = env.POSTGRES_USER || 'postgres';
  return { user, database: env.POSTGRES_DB || user, password: env.POSTGRES_PASSWORD || undefined };
}

/** What a checkout's commands are told of a service. */
export function variablesOf(name: string, service: Service, port: number, password: string): Record<string, string> {
  const [host, prefix] = ['127.0.0.1', name.toUpperCase().replaceAll('-', '_')];
  const { user, database } = loginOf(service);
  const url = `postgresql://${[user, password].map(encodeURIComponent).join(':')}@${host}:${port}/${encodeURIComponent(database)}`;
  const usual = {
    postgres: {
      DATABASE_URL: url,
      PGHOST: host,
      PGPORT: `${port}`,
      PGUSER: user,
      PGPASSWORD: password,
      PGDATABASE: database,
    },
    redis: { REDIS_URL: `redis://${host}:${port}` },
  };
  const kind = kindOf(service);
  const own = Object.entries(service.variables ?? {}).map(([variable, value]) => [
    variable,
    value.replace(/\$(PORT\b|\{PORT\})/g, `${port}`),
  ]);
  return {
    [`${prefix}_HOST`]: host,
    [`${prefix}_PORT`]: `${port}`,
    ...(kind && usual[kind]),
    ...Object.fromEntries(own),
  };
}

/** Whether an image's `env` or `args` name the other service, as `zookeeper:2181` or `postgres://db/shop` do. */
export const mentions = ({ env = {}, args = [] }: Service, other: string): boolean =>
  [...Object.values(env), ...args].some((text) => text.split(/[^\w-]+/).includes(other));

/** Such as `postgres 16` or `mysql:8`. */
export const sourceOf = ({ kind, version, image, command }: Service): string =>
  kind ? [kind, version].filter(Boolean).join(' ') : (image ?? command ?? '');

/** Those of them that are the repository's own. */
export const commandsOf = (services: Services): string[] =>
  Object.values(services).flatMap(({ command, ready, image }) =>
    [command, !image && ready].flatMap((line) => line || []),
  );
