"""Drives a real Label Studio over plain HTTP, as its users' browsers do."""

from contextlib import ExitStack

import httpx

from lewidi_plugin.demo.servers import EMAIL

PASSWORD = "a long test password"

REGARD = """<View><Text name="text" value="$text"/><Choices name="regard" toName="text">
<Choice value="Negative" alias="neg"/><Choice value="Neutral" alias="neu"/>
<Choice value="Positive" alias="pos"/><Choice value="Other" alias="oth"/></Choices></View>"""


def choice(*labels, control="regard", to_name="text"):
    return result(control, "choices", list(labels), to_name)


def result(control, kind, value, to_name="text"):
    return {"from_name": control, "to_name": to_name, "type": kind, "value": {kind: value}}


def span(start, end, label, control="words"):
    value = {"start": start, "end": end, "labels": [label]}
    return {"from_name": control, "to_name": "text", "type": "labels", "value": value}


class Account:
    def __init__(self, http, email, token):
        self.http, self.email, self.token = http, email, token
        self.id = self("GET", "current-user/whoami")["id"]

    def __call__(self, method, path, body=None, **query):
        headers = {"Authorization": f"Token {self.token}"}
        response = self.http.request(
            method, f"/api/{path}", json=body, params=query, headers=headers
        )
        assert response.is_success, response.text
        return response.json() if response.content else None

    def vote(self, task, label, **fields):
        return self("POST", f"tasks/{task}/annotations/", {"result": [choice(label)], **fields})

    def next_task(self, project):
        return self("GET", f"projects/{project.id}/next/")


class Server(ExitStack):
    """Has an owner and three annotators."""

    def __init__(self, local):
        super().__init__()
        self.url, self.owner_password = local.url, local.password
        self._token = None
        self._http = self.enter_context(httpx.Client(base_url=self.url, timeout=120))
        self.owner = Account(self._http, EMAIL, local.token)
        self.people = [self.sign_up(f"ann{n}@example.com") for n in (1, 2, 3)]

    def _session(self, form, email, password):
        session = self.enter_context(httpx.Client(base_url=self.url, timeout=60))
        session.get(form)
        fields = {"email": email, "password": password, "how_find_us": "Other"}
        response = session.post(
            form, data=fields | {"csrfmiddlewaretoken": session.cookies["csrftoken"]}
        )
        assert response.is_redirect
        session.headers["X-CSRFToken"] = session.cookies["csrftoken"]
        return session

    def sign_up(self, email):
        session = self._session("/user/signup/", email, PASSWORD)
        return Account(self._http, email, session.get("/api/current-user/token").json()["token"])

    def log_in(self, email, password):
        return self._session("/user/login/", email, password)

    def personal_access_token(self):
        """An account can have only one."""
        if self._token is None:
            self._token = (
                self.log_in(EMAIL, self.owner_password).post("/api/token/").json()["token"]
            )
        return self._token

    def project(self, *tasks, config=REGARD, overlap=3, **fields):
        """A task is a dict to import, or Ann1's, Ann2's and Ann3's labels, as in "pos - neg"."""
        fields = {
            "title": "A test",
            "label_config": config,
            "maximum_annotations": overlap,
        } | fields
        project = Project(self.owner, self.owner("POST", "projects/", fields)["id"])
        if tasks:
            project.add(
                [
                    t if isinstance(t, dict) else self.task(t, f"Sentence {n}.")
                    for n, t in enumerate(tasks)
                ]
            )
        return project

    def task(self, labels, text, **fields):
        annotations = [
            {"completed_by": person.id, "result": [choice(label)]}
            for person, label in zip(self.people, labels.split(), strict=False)
            if label != "-"
        ]
        return {"data": {"text": text}, "annotations": annotations} | fields


class Project:
    def __init__(self, api, id_):
        self.api, self.id, self.ids = api, id_, []

    def add(self, tasks):
        added = self.api("POST", f"projects/{self.id}/import", tasks, return_task_ids="true")[
            "task_ids"
        ]
        self.ids += added
        return added

    def get(self):
        return self.api("GET", f"projects/{self.id}/")

    def patch(self, **fields):
        self.api("PATCH", f"projects/{self.id}/", fields)

    def tasks(self):
        found = self.api(
            "GET", "tasks/", project=self.id, fields="all", page_size=1000, review="true"
        )
        for task in found["tasks"]:
            for part in (*task["annotations"], *task["predictions"]):
                # It changes by the minute.
                part.pop("created_ago", None)
        return sorted(found["tasks"], key=lambda task: task["id"])

    def results(self, control="regard"):
        """For each task, what is written for the control, or None."""
        found = self.api(
            "GET", "tasks/", project=self.id, include="id,meta", page_size=1000, review="true"
        )
        metas = [task["meta"] or {} for task in sorted(found["tasks"], key=lambda task: task["id"])]
        return [
            meta["lewidi"]["controls"].get(control) if "lewidi" in meta else None for meta in metas
        ]

    def views(self):
        return self.api("GET", "dm/views/", project=self.id)

    def contested(self, title="Contested"):
        (view,) = (view for view in self.views() if view["data"]["title"] == title)
        return sorted(
            task["id"] for task in self.api("GET", "tasks/", view=view["id"], include="id")["tasks"]
        )

    def export(self, path, kind="JSON"):
        response = self.api.http.get(
            f"/api/projects/{self.id}/export",
            params={"exportType": kind, "download_all_tasks": "true"},
            headers={"Authorization": f"Token {self.api.token}"},
        )
        path.write_bytes(response.raise_for_status().content)
        return path
