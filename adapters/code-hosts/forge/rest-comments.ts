// Comments through the REST API that GitHub and Gitea share.
import * as z from 'zod';
import { parseComment } from '../../../domain/text/commands.ts';
import { paragraphs } from '../../../domain/text/markdown.ts';
import { Account, type Forge, type People, type Query, Text, Time } from './forge.ts';
import type { Comments, IssueComment } from './threads.ts';

const Payload = z.object({
  id: z.number(),
  body: Text,
  user: Account,
  html_url: z.string(),
  created_at: Time,
  updated_at: Time,
  /** On Gitea, a comment that was imported from elsewhere belongs to whoever imported it. */
  original_author: z.string().optional(),
  /** On Gitea, the files that are attached beside the text. */
  assets: z.array(z.object({ uuid: z.string(), browser_download_url: z.string() })).nullish(),
});

/** A file counts where an answer or feedback links to it. */
function withAssets({ body, assets }: Pick<z.infer<typeof Payload>, 'body' | 'assets'>): string {
  const unlinked = (assets ?? []).filter(({ uuid }) => !body.includes(uuid));
  if (unlinked.length === 0 || !Object.hasOwn(parseComment(body)?.intent ?? {}, 'text')) return body;
  return paragraphs(body, ...unlinked.map(({ browser_download_url: url }) => `![Attached](${url})`));
}

export function restComments(forge: Forge, people: People): Comments {
  const { rest, path, textLimit } = forge;
  return {
    textLimit,
    disarm: (text) => text,
    read: (number) => listComments(forge, people, `issues/${number}/comments`),
    post: (number, body) => rest.write('POST', `${path}/issues/${number}/comments`, { body }),
    edit: ({ id }, body) => rest.write('PATCH', `${path}/issues/comments/${id}`, { body }),
  };
}

/** In order of creation. */
export async function listComments(
  forge: Forge,
  people: People,
  route: string,
  filter?: Query,
): Promise<IssueComment[]> {
  const payloads = await forge.rest.all(`${forge.path}/${route}`, Payload, filter);
  payloads.sort((a, b) => a.created_at - b.created_at || a.id - b.id);
  return Promise.all(
    payloads.map(async ({ id, user, html_url, created_at, updated_at, original_author, ...content }) => ({
      id: String(id),
      key: /(\d+)#[^/]*$/.exec(html_url)?.[1] ?? '',
      body: withAssets(content),
      account: user,
      author: user.login,
      ownAccount: await people.isFactory(user),
      bot: people.isBot(user) || Boolean(original_author),
      createdAt: created_at,
      updatedAt: updated_at,
    })),
  );
}
