from tests.analysis.hrme.support import NEOPLASTIC, field


def test_from_calibration_to_report(clinic, hospital):
    api, project = hospital.api(hospital.admin), clinic.project.pk

    def send(method, path, **body):
        return getattr(api, method)(f"/api/v1/hrme-{path}/", body, format="json")

    (result,) = clinic.add(field(NEOPLASTIC, keratin=0.2))
    assert send("get", f"projects/{project}").json()["waiting"] == 1
    cut_offs = {"area_um2": 140, "eccentricity": 0.9}
    assert send("post", "calibrations", project=hospital.project.pk, **cut_offs).status_code == 400
    for wrong in ({"area_um2": "nan"}, {"boundary": 0}, {"eccentricity": 2}):
        assert send("post", "calibrations", project=project, **cut_offs | wrong).status_code == 400
    calibration = send("post", "calibrations", project=project, **cut_offs).json()
    assert calibration["boundary"] == 189
    hospital.work()

    (listed,) = send("get", "results", project=project).json()["results"]
    assert (listed["verdict"], listed["calibration"]) == ("neoplastic", calibration["id"])
    nuclei = send("get", f"results/{result.pk}/nuclei", interval="finite").json()
    finite = nuclei["judgement"]["interval"]
    assert finite["low"] <= listed["density"] <= finite["high"] != listed["high"]
    assert len(nuclei["judgement"]["is_abnormal"]) == len(nuclei["measurement"]["nuclei"])

    owner = {"project": project, "patient": result.frame.recording.patient_id}
    biopsy = send("post", "biopsies", **owner, images=[result.pk]).json()
    changed = send("patch", f"biopsies/{biopsy['id']}", histology="mild-dysplasia").json()
    assert (changed["images"], changed["verdict"]) == ([result.pk], "neoplastic")
    (group,) = send("get", f"projects/{project}/report").json()["groups"]
    assert group["study"]["nd_ci"]["neoplastic"] == {"neoplastic": 0, "benign": 1}
    assert send("delete", f"biopsies/{biopsy['id']}").status_code == 204
    assert send("get", f"results/{result.pk}").json()["biopsy"] is None
