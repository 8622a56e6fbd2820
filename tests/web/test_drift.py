from tests.drift_support import LINE, add_code, commit_rename_on_branch


def test_review_shows_and_accepts_a_finding_in_an_instruction_file(ui, kb, repo):
    add_code(repo, f"{LINE} <img src=x>\n")
    commit_rename_on_branch(repo)
    ui.wait_for_check()
    page = ui.request("/review")
    for expected in ("AGENTS.md:1", "Replace ", "login.py", "kb check --all --fix"):
        assert expected in page.text
    assert "<img src=x>" not in page.body
    (finding,) = kb.check(all=True).findings
    assert ui.request(f"/resolve/{finding.id}", {"why": "Planned"}).status == 303
    assert kb.check(all=True).findings == ()
