import { render } from "preact";
import { learnIfFleet } from "./api/fleet";
import { watchHealth } from "./api/health";
import { App } from "./shell/App";

watchHealth();
learnIfFleet();
render(<App />, document.body);
