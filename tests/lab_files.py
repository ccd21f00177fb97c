"""One invented labelling, in the formats of many tools: in pen.mp4, dig from 2 to 5 s and hop from 8 to 12 s."""

import json

USUAL = [("pen", "dig", 2, 5), ("pen", "hop", 8, 12)]
FRAMES = [next((label for _, label, start, end in USUAL if 25 * start <= at < 25 * end), "") for at in range(320)]
FLAGS = [[int(label == name) for name in ("dig", "hop")] for label in FRAMES]
EDGES = [(label, time, kind) for _, label, *times in USUAL for time, kind in zip(times, ("start", "stop"), strict=True)]


def lines(*parts):
    return "\n".join(line for part in parts for line in ([part] if isinstance(part, str) else part))


FILES = {
    "deepethogram.pen.csv": lines(
        ",background,dig,hop", (f"{at},{1 - a - b},{a},{b}" for at, (a, b) in enumerate(FLAGS))
    ),
    "simba.pen.csv": lines(
        "scorer,Nose_x,Nose_p,speed,dig,hop", (f"{at},4{at}.5,1.0,{at % 7},{a},{b}" for at, (a, b) in enumerate(FLAGS))
    ),
    "solomon.pen.csv": lines(
        "Time;Default", (f"{at / 25:.2f};{label}".replace(".", ",") for at, label in enumerate(FRAMES))
    ),
    "titled.csv": lines(
        "Study 4,,,,",
        " ",
        "video,time,dig,hop,note",
        (f"{['pen', 'PEN'][at % 2]},{at / 25},{a},{b},ok" for at, (a, b) in enumerate(FLAGS)),
    ),
    "from-one.csv": lines(
        "video,frame,behaviour", (f"pen,{at},{label or 'none'}" for at, label in enumerate(FRAMES, 1))
    ),
    "seconds.pen.csv": lines("time,behavior", (f"{at},{label}" for at, label in enumerate(FRAMES[::25]))),
    "mstcn.pen.txt": lines(label or "SIL" for label in FRAMES),
    "feral.json": json.dumps(
        {"class_names": {"0": "dig", "1": "hop"}, "is_multilabel": True, "labels": {"pen.mp4": FLAGS}}
    ),
    "feral-single.json": json.dumps(
        {"class_names": {"0": "other", "1": "dig", "2": "hop"}, "labels": {"pen.mp4": [a + 2 * b for a, b in FLAGS]}}
    ),
    "edges.csv": lines(
        "video,time,behavior,what", (f"pen,{time},{label},{kind.upper()}" for label, time, kind in EDGES)
    ),
    "observer.txt": lines(
        "Time_Relative_sf;Duration_sf;Observation;Behavior;Event_Type",
        (f"{time};0;pen;{label};State {kind}" for label, time, kind in EDGES),
    ),
    "project.boris": json.dumps(
        {
            "behaviors_conf": {
                str(at): {"type": "State event", "code": name} for at, name in enumerate(["dig", "hop"])
            },
            "observations": {
                "o": {
                    "type": "MEDIA",
                    "file": {"1": ["v/pen.mp4"]},
                    "time offset": 1,
                    "events": [[time + 1, "", label, "", ""] for label, time, _ in EDGES],
                }
            },
        }
    ),
    "datavyu.pen.csv": lines(
        "act.ordinal,act.onset,act.offset,act.code01", "1,00:00:02:000,00:00:05:000,dig", "2,8000,12000,hop"
    ),
    "audacity.pen.txt": "2,000000\t5,000000\tdig\n\\\t100.0\t900.0\n8.000000\t12.000000\thop\n",
    "frames.annot": lines(
        "Bento annotation file",
        "Movie file(s):  D:\\my files\\pen.mp4 D:\\top.seq ",
        "Annotation start frame: 1",
        "Ch1----------",
        ">dig",
        "Start\t Stop\t Duration ",
        "51\t125\t75",
        "",
        ">hop",
        "Start\t Stop\t Duration ",
        "201\t300\t100",
    ),
    "via.csv": lines(
        '# ATTRIBUTE = {"1":{"aname":"Act","options":{"0":"dig","1":"hop"}}}',
        "# CSV_HEADER = metadata_id,file_list,flags,temporal_coordinates,spatial_coordinates,metadata",
        (
            f'"1_{at}","[""pen.mp4""]",0,"[{start},{end}]","[]","{{""1"":""{at}""}}"'
            for at, (*_, start, end) in enumerate(USUAL)
        ),
    ),
    "via.json": json.dumps(
        {
            "attribute": {"1": {"aname": "Act", "options": {}}},
            "file": {"1": {"fname": "pen.mp4"}},
            "view": {"1": {"fid_list": ["1"]}},
            "metadata": {label: {"vid": "1", "z": times, "av": {"1": label}} for _, label, *times in USUAL},
        }
    ),
    "studio-min.json": json.dumps(
        [
            {
                "video_url": "/data/pen.mp4",
                "id": 3,
                "acts": [{"start": start, "end": end, "labels": [label]} for _, label, start, end in USUAL],
            }
        ]
    ),
    "elan-tiers.pen.txt": "dig\t\t2.0\t5.0\t\nhop\t\t8.0\t12.0\t\n",
    "elan-columns.pen.txt": "Begin Time - hh:mm:ss.ms\tBegin Time - msec\tEnd Time - hh:mm:ss.ms\tEnd Time - msec\tLegs\tPaws\n00:00:02.000\t2000\t00:00:05.000\t5000\t\tdig\n00:00:08.000\t8000\t00:00:12.000\t12000\thop\t\n",
    "epic.csv": "video_id,start_timestamp,stop_timestamp,start_frame,stop_frame,action\npen,00:00:02.00,00:00:05.00,120,300,dig\npen,00:00:08.00,00:00:12.00,480,720,hop\n",
}
