import { execFileSync } from 'node:child_process';

/** End-to-end tests run the bundles that users get, so they are built first. */
export function setup() {
  execFileSync('npm', ['run', '--silent', 'build'], { stdio: 'inherit' });
}
