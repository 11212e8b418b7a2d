import * as z from 'zod';

export const mail = z.strictObject({});
