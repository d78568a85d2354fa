blueprint:
  name: Notify of an alert or a phrase on a phone line
  description: >-
    Tells a phone what tipring heard, from whom and when. An event that waited out an outage is marked
    as an earlier call, so that nobody takes it for a live one.
  domain: automation
  input:
    lines:
      name: Lines
      description: The Alert entity of each line. Add its Phrase entity to be told of single phrases too.
      selector:
        entity:
          multiple: true
          filter:
            integration: mqtt
            domain: event
    phrases:
      name: Phrases
      description: Which single phrases to be told of; empty means all. Alerts always come.
      default: []
      selector:
        text:
          multiple: true
    notify_action:
      name: Notify with
      description: Such as notify.mobile_app_my_phone.
      default: notify.notify
      selector:
        text:

mode: queued
max: 1000

triggers:
  # The entity's state is the time of its last event. A line that comes back online shows that old state again,
  # which is no news, so only a change between two available states counts.
  - trigger: state
    entity_id: !input lines
    not_from: unavailable
    not_to: [unavailable, unknown]
  # Alerts can arrive while Home Assistant is starting, before any automation runs.
  - trigger: homeassistant
    event: start
    id: start

variables:
  lines: !input lines
  phrases: !input phrases
  events: >-
    {% if trigger.id == 'start' %}
      {% set since = [as_timestamp(this.attributes.get('last_triggered'), 0), now().timestamp() - 900] | max %}
      {{ expand(lines) | map(attribute='attributes.recent', default=[]) | sum(start=[])
         | selectattr('arrived', 'gt', since) | list }}
    {% else %}
      {% set event = trigger.to_state.attributes if trigger.from_state and trigger.to_state else {} %}
      {% set chosen = 'phrase' in event and (not phrases or event.get('test', false)
                                             or event.phrase | lower in phrases | map('lower') | list) %}
      {{ event.get('recent', [])[-1:] or ([dict(event)] if chosen else []) }}
    {% endif %}

conditions:
  - condition: template
    value_template: "{{ events | count > 0 }}"

actions:
  - repeat:
      for_each: "{{ events }}"
      sequence:
        - action: !input notify_action
          data:
            title: >-
              {% set event = repeat.item %}
              {% if event.get('test') %}Test
              {%- elif event.get('time_uncertain') %}Call
              {%- elif (now() - as_datetime(event.time)).total_seconds() > 60 %}Earlier call
              {%- else %}Call now
              {%- endif %} on {{ event.line }}
            message: >-
              {% set event = repeat.item %}
              {% if 'phrase' in event %}Heard "{{ event.get('heard') or event.phrase }}"
              {%- elif event.phrases %}Alert "{{ event.list }}": heard "{{ event.phrases | join('", "') }}"
              {%- else %}Alert "{{ event.list }}": none of it was said in time in the call
              {%- endif %} from {{ event.get('caller') or 'an unknown caller' }}
              {% if event.get('time_uncertain') %}at an unknown time, as the box's clock is not set.
              {%- else %}on {{ as_local(as_datetime(event.time)).strftime('%a %d %b at %H:%M:%S') }}.
              {%- endif %}
