"""What a new project can start from. A code means the same everywhere: never reuse one."""

from dataclasses import dataclass, field

from endostudio.platform.models import Project, Site, Tool

# Far from the reds of mucosa and from each other, on white light and on NBI.
COLOURS = [
    "#ffd21f",
    "#2ee6d6",
    "#b18cff",
    "#5ce65c",
    "#4da6ff",
    "#f2f2f2",
    "#ff9a2e",
    "#ff6bd6",
    "#c6f24e",
    "#8fd3ff",
    "#d9a877",
    "#00b894",
    "#ffb3c7",
    "#7d8cff",
    "#fff3a3",
    "#a0aab8",
]


@dataclass(frozen=True)
class Template:
    title: str
    site: Site
    tools: tuple[Tool, ...]
    regions: dict[str, str]
    points: dict[str, str] = field(default_factory=dict)
    frame_classes: dict[str, str] = field(default_factory=dict)
    kind: Project.Kind = Project.Kind.OUTLINES
    settings: dict[str, float] = field(default_factory=dict)


DEFAULT_TEMPLATE = "laryngeal-lesions"

TEMPLATES = {
    DEFAULT_TEMPLATE: Template(
        "Laryngeal lesions",
        Site.LARYNX,
        (Tool.POLYGON, Tool.BRUSH),
        regions={
            "scc": "Squamous cell carcinoma",
            "dysplasia": "Dysplasia/carcinoma in situ",
            "rrp": "Recurrent respiratory papillomatosis",
            "polyp": "Polyp",
            "reinke-edema": "Reinke's edema",
            "cyst": "Cyst",
            "keratosis": "Keratosis without atypia",
            "vascular-lesion": "Vascular lesion",
        },
    ),
    "oral-tumour": Template(
        "Oral and oropharyngeal tumour",
        Site.ORAL_CAVITY,
        (Tool.POLYGON, Tool.BRUSH, Tool.BOX),
        regions={
            "scc": "Squamous cell carcinoma",
            "dysplasia": "Dysplasia/carcinoma in situ",
            "leukoplakia": "Leukoplakia",
            "erythroplakia": "Erythroplakia",
            "ulcer": "Ulcer",
        },
        frame_classes={"margins-not-in-view": "Margins not wholly in view"},
    ),
    "laryngeal-anatomy": Template(
        "Laryngeal anatomy",
        Site.LARYNX,
        (Tool.POLYGON, Tool.BRUSH),
        regions={
            "vocal-fold": "Vocal fold",
            "glottal-space": "Glottal space",
            "ventricular-fold": "Ventricular fold",
            "arytenoid": "Arytenoid",
            "epiglottis": "Epiglottis",
        },
        points={
            "anterior-commissure": "Anterior commissure",
            "left-vocal-process": "Left vocal process",
            "right-vocal-process": "Right vocal process",
        },
        frame_classes={"abducted": "Folds abducted", "adducted": "Folds adducted"},
    ),
    "nasal-polyps": Template(
        "Nasal polyps",
        Site.NASAL_CAVITY,
        (Tool.POLYGON, Tool.BRUSH, Tool.BOX),
        regions={"nasal-polyp": "Nasal polyp"},
        frame_classes={"nasal-discharge": "Discharge", "mucosal-edema": "Mucosal edema"},
    ),
    "frame-quality": Template(
        "Frame quality",
        Site.LARYNX,
        (),
        regions={},
        frame_classes={
            "informative": "Informative",
            "blurred": "Blurred",
            "specular": "Saliva or glare",
            "underexposed": "Too dark",
        },
    ),
    "hrme": Template(
        "Microendoscopy (HRME)",
        Site.ORAL_CAVITY,
        (Tool.BRUSH, Tool.POLYGON),
        regions={"visible-nuclei": "Visible nuclei"},
        kind=Project.Kind.HRME,
        # Two of three make the truth, however far the third differs.
        settings={"raters": 3, "agreement_threshold": 0},
    ),
    "tissue-patches": Template(
        "Tissue patches: tumour or normal",
        Site.OROPHARYNX,
        (Tool.PATCH, Tool.POLYGON),
        regions={"normal-mucosa": "Normal mucosa", "tumour": "Tumour"},
        kind=Project.Kind.TISSUE,
    ),
    "motility": Template(
        "Vocal-fold motility",
        Site.LARYNX,
        (),
        regions={},
        points={
            "anterior-commissure": "Anterior commissure (A)",
            "left-vocal-fold": "Left vocal fold, posterior angle (LV)",
            "right-vocal-fold": "Right vocal fold, posterior angle (RV)",
            "left-aryepiglottic-fold": "Left aryepiglottic fold, at the epiglottis (LE)",
            "right-aryepiglottic-fold": "Right aryepiglottic fold, at the epiglottis (RE)",
        },
        frame_classes={
            "abducted": "Folds abducted",
            "neutral": "Folds neutral",
            "adducted": "Folds adducted",
            "preserved-motility": "Preserved motility",
            "fixation": "Fixation",
        },
        kind=Project.Kind.MOTILITY,
    ),
}
