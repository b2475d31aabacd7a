from retry_noop._contract import RELAY

datas = [(str(RELAY / "contract.json"), "retry_noop/_relay")]
