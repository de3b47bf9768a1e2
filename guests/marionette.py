# SPDX-License-Identifier: GPL-2.0-or-later
"""Selenium's commands, sent to Firefox's own automation port. Debian has no geckodriver."""

import json
import socket
from typing import Any

from selenium.webdriver.remote.command import Command

NAMES = {
    Command.NEW_SESSION: "NewSession",
    Command.SET_TIMEOUTS: "SetTimeouts",
    Command.GET: "Navigate",
    Command.GO_BACK: "Back",
    Command.REFRESH: "Refresh",
    Command.GET_TITLE: "GetTitle",
    Command.GET_CURRENT_URL: "GetCurrentURL",
    Command.W3C_EXECUTE_SCRIPT: "ExecuteScript",
    Command.W3C_EXECUTE_SCRIPT_ASYNC: "ExecuteAsyncScript",
    Command.FIND_ELEMENT: "FindElement",
    Command.FIND_ELEMENTS: "FindElements",
    Command.FIND_CHILD_ELEMENT: "FindElement",
    Command.FIND_CHILD_ELEMENTS: "FindElements",
    Command.W3C_GET_ACTIVE_ELEMENT: "GetActiveElement",
    Command.CLICK_ELEMENT: "ElementClick",
    Command.CLEAR_ELEMENT: "ElementClear",
    Command.SEND_KEYS_TO_ELEMENT: "ElementSendKeys",
    Command.GET_ELEMENT_TEXT: "GetElementText",
    Command.GET_ELEMENT_TAG_NAME: "GetElementTagName",
    Command.GET_ELEMENT_ATTRIBUTE: "GetElementAttribute",
    Command.GET_ELEMENT_PROPERTY: "GetElementProperty",
    Command.IS_ELEMENT_ENABLED: "IsElementEnabled",
    Command.W3C_ACTIONS: "PerformActions",
    Command.SET_WINDOW_RECT: "SetWindowRect",
    Command.SCREENSHOT: "TakeScreenshot",
}


class Marionette:
    """Stands in for Selenium's connection. A message is its length, a colon, and JSON."""

    def __init__(self, link: socket.socket) -> None:
        self.link, self.incoming = link, link.makefile("rb")
        self.receive()  # the greeting

    def receive(self) -> Any:
        length = b""
        while (byte := self.incoming.read(1)).isdigit():
            length += byte
        if byte != b":":
            raise ConnectionError("Firefox has gone")
        return json.loads(self.incoming.read(int(length)))

    def execute(self, command: str, parameters: dict[str, Any]) -> dict[str, Any]:
        name = NAMES[command]
        parameters = {key: value for key, value in parameters.items() if key != "sessionId"}
        if name == "NewSession":
            parameters = {}
        elif name.startswith("FindElement") and "id" in parameters:
            parameters["element"] = parameters.pop("id")
        message = json.dumps([0, 1, f"WebDriver:{name}", parameters]).encode()
        self.link.sendall(b"%d:%b" % (len(message), message))
        _, _, error, result = self.receive()
        if error:
            return {"status": 500, "value": json.dumps({"value": error})}
        return result if isinstance(result, dict) and name != "NewSession" else {"value": result}
