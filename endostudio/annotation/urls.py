from django.urls import path

from endostudio.annotation.api import at_work, endpoints, reviews
from endostudio.annotation.api import editor as editor_api
from endostudio.annotation.views import browsing, dashboard, editor, playing, proposals, reviewing
from endostudio.platform.api.base import routes

pages = [
    path("", browsing.projects, name="projects"),
    path("projects/<int:pk>/", browsing.project, name="project"),
    path("projects/<int:pk>/patients/<int:patient_id>/", browsing.patient, name="patient"),
    path("projects/<int:pk>/patients/<int:patient_id>/assign/", browsing.assign, name="assign"),
    path("projects/<int:pk>/continue/", editor.continue_annotating, name="continue"),
    path("projects/<int:pk>/review/", reviewing.review_list, name="reviews"),
    path("projects/<int:pk>/review/next/", reviewing.next_review, name="next-review"),
    path("projects/<int:pk>/dashboard/", dashboard.dashboard, name="dashboard"),
    path("projects/<int:pk>/queue/", proposals.order_queue, name="order-queue"),
    path("recordings/<int:pk>/play/", playing.play, name="play"),
    path("frames/<int:pk>/annotate/", editor.annotate, name="annotate"),
    path("frames/<int:pk>/correct/", editor.correct, name="correct"),
    path("frames/<int:pk>/review/", reviewing.review, name="review"),
    path("frames/<int:pk>/decide/", reviewing.decide, name="decide"),
]

api = routes(
    annotations=endpoints.Annotations,
    outcomes=endpoints.Outcomes,
    reviews=reviews.Reviews,
    comparisons=reviews.Comparisons,
    editor=editor_api.Editor,
    queues=at_work.Queues,
    playbacks=at_work.Playbacks,
)
