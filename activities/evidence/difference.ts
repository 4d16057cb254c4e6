import { PNG as Header } from 'image-size/types/png';
import pixelmatch from 'pixelmatch';
import { PNG } from 'pngjs';
import { imageIn } from '../../domain/attachments/images.ts';
import { SCREENS, TALLEST } from '../../domain/ports/camera.ts';

/** A small file can claim a size that would take gigabytes to decode. */
export function isPhotograph(bytes: Uint8Array): boolean {
  if (imageIn(bytes)?.mediaType !== 'image/png') return false;
  const { width, height } = Header.calculate(bytes);
  return width <= SCREENS.desktop.width && height <= TALLEST;
}

/** An image with the pixels that differ in red, and their share. Null where one cannot be read. */
export function differenceOf(...files: [Uint8Array, Uint8Array]): { image: Buffer; changed: number } | null {
  let images: PNG[];
  try {
    images = files.map((bytes) => PNG.sync.read(Buffer.from(bytes)));
  } catch {
    return null;
  }
  const [width, height] = [
    Math.max(...images.map((image) => image.width)),
    Math.max(...images.map((image) => image.height)),
  ];
  const [before, after] = images.map((image) => {
    const padded = new PNG({ width, height });
    PNG.bitblt(image, padded, 0, 0, image.width, image.height);
    return padded.data;
  }) as [Buffer, Buffer];
  const result = new PNG({ width, height });
  // One browser draws both, so there is no noise to allow for. The usual threshold takes pale pink for white.
  const pixels = pixelmatch(before, after, result.data, width, height, { threshold: 0 });
  return { image: PNG.sync.write(result), changed: pixels / (width * height) };
}
