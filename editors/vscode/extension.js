// Starts `clscope dap` for VS Code, and adds a button that goes to the other access of a race.

const { execFile } = require("node:child_process");
const { promisify } = require("node:util");
const vscode = require("vscode");

const adapters = {
  async createDebugAdapterDescriptor({ workspaceFolder }) {
    const command = vscode.workspace.getConfiguration("clscope", workspaceFolder).get("path");
    const options = { cwd: workspaceFolder?.uri.fsPath };
    // VS Code says nothing if an adapter cannot be started.
    await promisify(execFile)(command, ["--version"], options).catch(() => {
      throw new Error(`Cannot run "${command}". Install clscope, or give its full path in the setting "clscope.path".`);
    });
    return new vscode.DebugAdapterExecutable(command, ["dap"], options);
  },
};

const configurations = {
  /** With no launch.json, debugs the open launch file or kernel. */
  resolveDebugConfiguration(_, given) {
    return given.type ? given : { type: "clscope", request: "launch", name: "clscope", program: "${file}", stopOnEntry: true };
  },
};

const goToOtherAccess = () => vscode.debug.activeDebugSession?.customRequest("evaluate", { expression: ":other", context: "repl" });

exports.activate = ({ subscriptions }) => {
  subscriptions.push(
    vscode.debug.registerDebugAdapterDescriptorFactory("clscope", adapters),
    vscode.debug.registerDebugConfigurationProvider("clscope", configurations),
    vscode.commands.registerCommand("clscope.otherAccess", goToOtherAccess),
  );
};
