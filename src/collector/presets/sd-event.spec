# sd-event, of libsystemd. A source made with a NULL result pointer belongs to its loop.

[sd_event]
new = sd_event_new(*arg1) if return >= 0
get = sd_event_ref
put = sd_event_unref
count = auto
births = some
revives = no

[sd_event_source]
new = sd_event_add_*(*arg2) if return >= 0
get = sd_event_source_ref
put = sd_event_source_unref
count = auto
births = some
revives = no
