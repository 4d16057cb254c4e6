import { create as disposition } from 'content-disposition';
import * as z from 'zod';
import { imageIn } from '../../domain/attachments/images.ts';
import { ATTACHMENTS } from '../../domain/attachments/limits.ts';
import { limitBody, type Routes } from './routes.ts';
import { get, gives, InProject, post, REFUSALS, takes } from './schemas.ts';

export const ATTACHMENTS_PATH = '/attachments';

const NewAttachment = z.strictObject({ name: z.string().min(1).max(1000), base64: z.string(), ...InProject.shape });
const Stored = z.object({
  id: z.string(),
  line: z.string().describe("Add this line to a card's text, an answer or feedback."),
});

export function addAttachmentRoutes(routes: Routes): void {
  const route = post(ATTACHMENTS_PATH, 'Store a file, to attach it to a card or a reply', {
    // Base 64 takes a third more.
    middleware: limitBody('The request', 1.5 * ATTACHMENTS.each),
    request: { body: takes(NewAttachment) },
    responses: { 201: gives('It is stored.', Stored), ...REFUSALS },
  });
  routes.openapi(route, async (c) => {
    const { name, base64, project } = c.req.valid('json');
    return c.json(await c.var.client.attach({ name, bytes: Buffer.from(base64, 'base64') }, project), 201);
  });

  const openRoute = get('/attachments/{id}', 'A stored file, by the id in its line', {
    request: { params: z.object({ id: z.string() }), query: InProject },
    responses: { 200: { description: 'A PNG, JPEG, GIF or WebP image, or else a download.' }, ...REFUSALS },
  });
  routes.openapi(openRoute, async (c) => {
    const { name, bytes } = await c.var.client.attachment(c.req.valid('param').id, c.req.valid('query').project);
    // As a page, an upload would run with its reader's sign-in. So its name never decides its type, and SVG is no image.
    const image = imageIn(bytes);
    return c.body(new Uint8Array(bytes), 200, {
      'Content-Type': image?.mediaType ?? 'application/octet-stream',
      'Content-Disposition': disposition(name, { type: image ? 'inline' : 'attachment' }),
    });
  });
}
