import * as z from 'zod';

export const aws = z.strictObject({});
