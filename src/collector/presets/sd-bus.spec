# sd-bus, of libsystemd. Constructors store the object through a pointer and return a status.

[sd_bus]
new = sd_bus_new(*arg1) if return >= 0, sd_bus_open*(*arg1) if return >= 0
get = sd_bus_ref
put = sd_bus_unref
count = auto
births = some
revives = no

[sd_bus_message]
new = sd_bus_message_new*(*arg2) if return >= 0
get = sd_bus_message_ref
put = sd_bus_message_unref
count = auto
births = some
# A queued message lives on with a count of 0.

[sd_bus_slot]
new = sd_bus_add_*(*arg2) if return >= 0, sd_bus_match_signal*(*arg2) if return >= 0,
	sd_bus_*_async*(*arg2) if return >= 0
get = sd_bus_slot_ref
put = sd_bus_slot_unref
count = auto
births = some
revives = no

[sd_bus_creds]
new = sd_bus_creds_new_from_pid*(*arg1) if return >= 0,
	sd_bus_get_name_creds(*arg4) if return >= 0, sd_bus_get_owner_creds(*arg3) if return >= 0
get = sd_bus_creds_ref
put = sd_bus_creds_unref
count = auto
births = some
revives = no

[sd_bus_track]
new = sd_bus_track_new(*arg2) if return >= 0
get = sd_bus_track_ref
put = sd_bus_track_unref
count = auto
revives = no
