import { slackManifest } from '../../adapters/chat/slack/manifest.ts';
import { UsageError } from '../../domain/faults.ts';
import { show } from '../output.ts';

export async function manifest({ url }: { url?: string }): Promise<void> {
  if (url !== undefined && !(/^https:\/\/[^\s?#]+$/.test(url) && URL.canParse(url))) {
    throw new UsageError("--url takes the factory's public https address, such as https://jidoka.example.com.");
  }
  show({ json: true }, slackManifest(url), String);
}
