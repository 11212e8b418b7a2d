import { chromium } from 'playwright-core';
import { findProgram } from './servers/process.ts';

export function launchChromium() {
  return chromium.launch({ executablePath: findProgram('chromium') });
}
