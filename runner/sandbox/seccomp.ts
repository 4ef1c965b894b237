// The system calls that the `host` sandbox refuses on Linux, as a filter in classic BPF for bubblewrap to load.
import { constants } from 'node:os';
import { Failure } from '../system/failure.ts';

/** How the kernel names each kind of processor to a filter, and the number of `fallocate` there. */
const PROCESSORS: Partial<Record<NodeJS.Architecture, { audit: number; fallocate: number }>> = {
  x64: { audit: 0xc0_00_00_3e, fallocate: 285 },
  arm64: { audit: 0xc0_00_00_b7, fallocate: 47 },
};
const IO_URING_SETUP = 425;
const PUNCH_HOLE = 2;

const [LOAD, IF_EQUAL, IF_ABOVE, IF_SET, RETURN] = [0x20, 0x15, 0x25, 0x45, 0x06];
/** Offsets in `struct seccomp_data`. The last three are arguments of `fallocate`. */
const [CALL, PROCESSOR, MODE, LENGTH_LOW, LENGTH_HIGH] = [0, 4, 24, 40, 44];

const VERDICTS = {
  allow: 0x7f_ff_00_00,
  unsupported: 0x05_00_00 | constants.errno.EOPNOTSUPP,
  missing: 0x05_00_00 | constants.errno.ENOSYS,
};
type Verdict = keyof typeof VERDICTS;

/** Without a verdict for the outcome of its test, the next instruction follows. */
type Instruction = [code: number, operand: number, verdicts?: { yes?: Verdict; no?: Verdict }];

/**
 * One `fallocate` can take a whole disk faster than any watch can see it. Past `mostBytes` it is unsupported, as on some
 * file systems, so that programs write the file instead. io_uring would be a way around that.
 */
export function seccompFilter(mostBytes: number): Buffer {
  const processor = PROCESSORS[process.arch];
  if (!processor) throw new Failure(`The host sandbox does not support ${process.arch}. Use --sandbox container.`);
  const [high, low] = [Math.floor(mostBytes / 2 ** 32), Math.floor(mostBytes % 2 ** 32)];
  return assemble([
    [LOAD, PROCESSOR],
    [IF_EQUAL, processor.audit, { no: 'allow' }],
    [LOAD, CALL],
    [IF_EQUAL, IO_URING_SETUP, { yes: 'missing' }],
    [IF_EQUAL, processor.fallocate, { no: 'allow' }],
    [LOAD, MODE],
    [IF_SET, PUNCH_HOLE, { yes: 'allow' }],
    [LOAD, LENGTH_HIGH],
    [IF_ABOVE, high, { yes: 'unsupported' }],
    [IF_EQUAL, high, { no: 'allow' }],
    [LOAD, LENGTH_LOW],
    [IF_ABOVE, low, { yes: 'unsupported', no: 'allow' }],
  ]);
}

function assemble(tests: Instruction[]): Buffer {
  const program = [...tests, ...Object.values(VERDICTS).map((value): Instruction => [RETURN, value])];
  return Buffer.concat(
    program.map(([code, operand, { yes, no } = {}], at) => {
      const jump = (to?: Verdict): number => (to ? tests.length + Object.keys(VERDICTS).indexOf(to) - at - 1 : 0);
      const bytes = Buffer.from([code, 0, jump(yes), jump(no), 0, 0, 0, 0]);
      bytes.writeUInt32LE(operand, 4);
      return bytes;
    }),
  );
}
