import which from 'which';

/** Whether a test that needs `program` has to be skipped. In CI it runs anyway, and fails. */
export const lacks = (program: string) => process.env.CI !== 'true' && !which.sync(program, { nothrow: true });
