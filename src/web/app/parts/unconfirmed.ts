import { createContext } from "preact";

/** True around what the daemon once said, but has not said lately. */
export const Unconfirmed = createContext(false);
