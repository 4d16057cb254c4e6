import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, Connection, isGrpcServiceError } from '@temporalio/client';
import { encodeSearchAttributeIndexedValueType } from '@temporalio/common/lib/search-attributes';
import { messageOf } from '../../domain/faults.ts';
import { SEARCH_ATTRIBUTES } from '../../workflows/messages.ts';
import { isTemporalCloud } from './location.ts';

type Attribute = (typeof SEARCH_ATTRIBUTES)[keyof typeof SEARCH_ATTRIBUTES];

const INVALID_ARGUMENT = 3;
const ALREADY_EXISTS = 6;
/** How long a server may take to learn of a new attribute. */
const PATIENCE = 30_000;

export interface MissingSearchAttributes {
  /** The cause and the command. */
  message: string;
  /** For someone with an operator's rights. */
  command: string;
}

/** Registers those that are missing. Null when all can be used, since an unknown one would stall every card. */
export async function ensureSearchAttributes(client: Client): Promise<MissingSearchAttributes | null> {
  const missing = await unusable(client, Object.values(SEARCH_ATTRIBUTES));
  if (missing.length === 0) return null;
  try {
    await register(client, missing);
    const deadline = Date.now() + PATIENCE;
    while ((await unusable(client, missing)).length > 0) {
      if (Date.now() > deadline) throw new Error('they are not in effect, or exist with another type');
      await sleep(50);
    }
    return null;
  } catch (error) {
    const command = commandToRegister(client, missing);
    const cause = isGrpcServiceError(error) ? error.details : messageOf(error);
    return { command, message: `Jidoka could not register its search attributes (${cause}). Run:\n  ${command}` };
  }
}

/** Asks with a query, because Temporal Cloud does not let a client list the attributes. */
async function unusable(client: Client, attributes: Attribute[]): Promise<Attribute[]> {
  const { namespace } = client.options;
  const found = await Promise.all(
    attributes.map(async (attribute) => {
      const query = `${attribute.name} = ${attribute.type === 'KEYWORD' ? "'none'" : '0.5'}`;
      try {
        await client.workflowService.listWorkflowExecutions({ namespace, query, pageSize: 1 });
        return [];
      } catch (error) {
        if (isGrpcServiceError(error) && error.code === INVALID_ARGUMENT) return [attribute];
        throw error;
      }
    }),
  );
  return found.flat();
}

async function register({ connection, options }: Client, attributes: Attribute[]): Promise<void> {
  if (!(connection instanceof Connection)) throw new Error('this connection has no operator service');
  const searchAttributes = Object.fromEntries(
    attributes.map(({ name, type }) => [name, encodeSearchAttributeIndexedValueType(type) ?? 0]),
  );
  await connection.operatorService
    .addSearchAttributes({ namespace: options.namespace, searchAttributes })
    .catch((error) => {
      // Another worker may have been quicker.
      if (!isGrpcServiceError(error) || error.code !== ALREADY_EXISTS) throw error;
    });
}

function commandToRegister({ connection, options: { namespace } }: Client, attributes: Attribute[]): string {
  const address = connection instanceof Connection ? connection.options.address : '';
  const typed = attributes.map(({ name, type }) => ({ name, type: type[0] + type.slice(1).toLowerCase() }));
  if (isTemporalCloud(address)) {
    const flags = typed.map(({ name, type }) => `--search-attribute ${name}=${type}`);
    return `tcld namespace search-attributes add --namespace ${namespace} ${flags.join(' ')}`;
  }
  const flags = typed.map(({ name, type }) => `--name ${name} --type ${type}`);
  const target = [...(address ? [`--address ${address}`] : []), `--namespace ${namespace}`];
  return `temporal operator search-attribute create ${[...target, ...flags].join(' ')}`;
}
