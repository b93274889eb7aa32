import { render } from "preact";
import { watchHealth } from "./api/health";
import { App } from "./shell/App";

watchHealth();
render(<App />, document.body);
