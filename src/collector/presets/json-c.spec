# json-c. jansson and json-glib have functions of the same names.

[json_object]
new = json_object_new_*
get = json_object_get
put = json_object_put
count = auto
requires = json_tokener_parse
leaf = *object == 6	# strings
births = code
revives = no
