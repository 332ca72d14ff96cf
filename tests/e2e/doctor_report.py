"""Runs `etwmeter doctor --format json`, and picks findings from its report."""

import json

ANY_PORT = ("--listen", "127.0.0.1:0")


class Report:
    def __init__(self, run, *args, **options):
        done = run("doctor", "--format", "json", *args, **options)
        self.output = done.stdout + done.stderr
        self.json = json.loads(done.stdout)
        self.findings = self.json["findings"]
        assert (self.json["status"] == "fail") == (done.returncode != 0)
        for each in self.findings:
            is_trouble = each["status"] in ("warn", "fail")
            assert bool(each["remedy"]) == bool(each["cause"]) == is_trouble, each

    def details(self, check, status):
        return [each["detail"] for each in self.findings
                if (each["check"], each["status"]) == (check, status)]

    def causes(self, status):
        return {each["cause"] for each in self.findings if each["status"] == status}

    def only(self, status, cause):
        """The details of the findings with that status, which must all have that cause."""
        assert self.causes(status) == {cause}, self.output
        return "\n".join(each["detail"] for each in self.findings if each["status"] == status)
