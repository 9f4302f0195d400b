# libdbus.

[DBusMessage]
new = dbus_message_new*, dbus_message_copy, dbus_message_demarshal,
	_dbus_message_loader_pop_message, dbus_connection_pop_message, dbus_pending_call_steal_reply
get = dbus_message_ref
put = dbus_message_unref
count = auto
births = some
revives = no

[DBusConnection]
new = dbus_connection_open*, dbus_bus_get, dbus_bus_get_private
get = dbus_connection_ref, _dbus_connection_ref_unlocked
put = dbus_connection_unref, _dbus_connection_unref_unlocked
count = auto
births = some
revives = no

[DBusPendingCall]
new = _dbus_pending_call_new_unlocked
get = dbus_pending_call_ref, _dbus_pending_call_ref_unlocked
put = dbus_pending_call_unref, _dbus_pending_call_unref_and_unlock
count = auto
births = some
revives = no

[DBusServer]
new = dbus_server_listen
get = dbus_server_ref, _dbus_server_ref_unlocked
put = dbus_server_unref, _dbus_server_unref_unlocked
count = auto
births = some
revives = no
