import { PNG } from 'pngjs';
import { expect, it } from 'vitest';
import { differenceOf } from '../../activities/evidence/difference.ts';

function filled(colour: string) {
  const image = new PNG({ width: 8, height: 8 });
  image.data.fill(`${colour}ff`, 'hex');
  return PNG.sync.write(image);
}

it.each([
  ['ffffff', 0],
  ['fafafa', 1],
  ['ffe4e1', 1],
])('of a white page that becomes #%s, a share of %d has changed', (colour, share) => {
  expect(differenceOf(filled('ffffff'), filled(colour))?.changed).toBe(share);
});
