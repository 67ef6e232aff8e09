// What tracing costs Java and Node, beside libbpf-tools' offcputime.
import { program, ROOT } from "../support/product.js";
import { timeSwitches } from "./collector.js";

const onOneCpu = (runtime, ...command) =>
	timeSwitches(`Time added per context switch in ${runtime}`, "taskset", ["1", ...command], {});

export const java = () => onOneCpu("Java", "java", "-cp", program(""), "PingPong");
export const node = () =>
	onOneCpu("Node", process.execPath, `${ROOT}tests/programs/v8/ping-pong.js`);
