// How the still picture was drawn, and the constants that the C code drew it with.
import { readData } from "./dom.js";

/** @type {View} */
export const view = JSON.parse(readData("offcpu-flame-view"));
export const constants = view.constants;
