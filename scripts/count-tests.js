// usage: count-tests.js FAILED_CHECKS REPORT...   Adds up vitest's JSON reports, for the last line of .ci/run.
import { existsSync, readFileSync } from 'node:fs';

/** @typedef {{ numPassedTests: number, numFailedTests: number }} Report */

const [failedChecks, ...paths] = process.argv.slice(2);
const reports = paths.filter(existsSync).map((path) => /** @type {Report} */ (JSON.parse(readFileSync(path, 'utf8'))));
const passed = reports.reduce((sum, report) => sum + report.numPassedTests, 0);
const failed = reports.reduce((sum, report) => sum + report.numFailedTests, 0);
// A step whose failure is its failed tests is not counted a second time.
const counted = reports.filter((report) => report.numFailedTests > 0).length;

console.log(`${passed} passed, ${failed + Number(failedChecks) - counted} failed`);
