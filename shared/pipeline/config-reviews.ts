import * as z from 'zod';

export const reviews = z.strictObject({});
