prompt: |
  The training video was re-edited as edit-notes.txt describes. Turn course.srt into course.vtt, a WebVTT file that fits
  the new edit. Drop a cue that falls wholly in a cut, and trim one that falls partly in a cut. Keep the words and line
  breaks as they are. Write times as HH:MM:SS.mmm, with no cue settings.
timeout: 300
tags:
  scenario: content/video
  capability: [tool-use, math]
  complexity: L1
  modality: text
  environment: closed
checks:
  - name: "is WebVTT without the cut cues"
    file: course.vtt
    matches: "^WEBVTT"
    not_contains: ["old depot", "in the spring", sponsored]
  - name: "before the cuts"
    file: course.vtt
    contains:
      - "00:00:05.000 --> 00:00:07.400\nWelcome to the forklift safety course."
      - "00:00:07.900 --> 00:00:11.200\nBefore every shift,\nwalk around the truck."
      - "00:00:11.800 --> 00:00:14.500\nCheck the tyres, the forks and the horn."
  - name: "between the cuts"
    file: course.vtt
    contains:
      - "00:00:14.800 --> 00:00:17.800\nNever carry more than 1,500 kg."
      - "00:00:18.300 --> 00:00:20.800\nIn an emergency, dial\n2222"
      - "00:00:49.800 --> 00:00:53.300\nKeep the load low while you drive."
      - "00:00:53.700 --> 00:00:56.800\nSound the horn\nat every corner."
  - name: "after the cuts"
    file: course.vtt
    contains: ["00:00:58.300 --> 00:01:01.700\nPark with the forks on the ground."]
