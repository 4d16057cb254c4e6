import * as z from 'zod';

export const MetricsOptions = z.strictObject({
  port: z.int().min(0).max(65_535).default(9464).describe('Where each worker serves `/metrics`. 0 picks a free port.'),
  address: z
    .union([z.ipv4(), z.ipv6()], 'expected an IP address, such as "0.0.0.0"')
    .default('127.0.0.1')
    .describe('The address to listen on. Metrics take no token.'),
});
