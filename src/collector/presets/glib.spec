# GLib's own counted types. Sizes tell the exit scan how much of a slice belongs to the object.

[GVariant]
get = g_variant_ref
put = g_variant_unref
count = auto
births = code
# Its pointers lie in the first 32 bytes. Later ones may be left uninitialized.
size = 32
revives = no

[GBytes]
new = g_bytes_new*
get = g_bytes_ref
put = g_bytes_unref
count = auto
size = 40
revives = no

[GHashTable]
new = g_hash_table_new*
get = g_hash_table_ref
put = g_hash_table_unref
count = auto
size = 96
revives = no

[GArray]
new = g_array_*new*, g_array_copy
get = g_array_ref
put = g_array_unref
count = auto
# GByteArray takes over the GArray that it is made of.
free = g_byte_array_*new*(return)
size = 40
revives = no

[GByteArray]
new = g_byte_array_*new*
get = g_byte_array_ref
put = g_byte_array_unref
count = auto
size = 40
revives = no

[GPtrArray]
new = g_ptr_array_*new*, g_ptr_array_copy
get = g_ptr_array_ref
put = g_ptr_array_unref
count = auto
size = 32
revives = no

[GTree]
new = g_tree_new*
get = g_tree_ref
put = g_tree_unref
count = auto
size = 48
revives = no

[GAsyncQueue]
new = g_async_queue_new*
get = g_async_queue_ref
put = g_async_queue_unref
count = auto
revives = no

[GMainContext]
new = g_main_context_new*
get = g_main_context_ref
put = g_main_context_unref
count = auto
revives = no

[GMainLoop]
new = g_main_loop_new
get = g_main_loop_ref
put = g_main_loop_unref
count = auto
revives = no

[GSource]
new = g_source_new
get = g_source_ref
put = g_source_unref
count = auto
# Its dispose and finalize functions run under a reference taken at 0, so it revives.

[GIOChannel]
get = g_io_channel_ref
put = g_io_channel_unref
count = auto
init = g_io_channel_init
revives = no

[GKeyFile]
new = g_key_file_new
get = g_key_file_ref
put = g_key_file_unref, g_key_file_free
count = auto
revives = no

[GRegex]
new = g_regex_new
get = g_regex_ref
put = g_regex_unref
count = auto
revives = no

[GMatchInfo]
new = g_regex_match_full(*arg6), g_regex_match_all_full(*arg6)
get = g_match_info_ref
put = g_match_info_unref
count = auto
births = some
revives = no

[GDateTime]
new = g_date_time_new*, g_date_time_add*, g_date_time_to_local, g_date_time_to_utc,
	g_date_time_to_timezone
get = g_date_time_ref
put = g_date_time_unref
count = auto
births = some
size = 32
revives = no

[GTimeZone]
new = g_time_zone_new*
get = g_time_zone_ref
put = g_time_zone_unref
count = auto
births = some
size = 32
revives = no

[GMappedFile]
new = g_mapped_file_new*
get = g_mapped_file_ref
put = g_mapped_file_unref
count = auto
size = 32
revives = no

[GMarkupParseContext]
new = g_markup_parse_context_new
get = g_markup_parse_context_ref
put = g_markup_parse_context_unref
free = g_markup_parse_context_free
count = auto
revives = no

[GUri]
new = g_uri_parse, g_uri_parse_relative, g_uri_build*
get = g_uri_ref
put = g_uri_unref
count = auto
births = some
revives = no

[GVariantBuilder]
new = g_variant_builder_new
get = g_variant_builder_ref
put = g_variant_builder_unref
count = auto
size = 128
revives = no

[GVariantDict]
new = g_variant_dict_new
get = g_variant_dict_ref
put = g_variant_dict_unref
count = auto
size = 32
revives = no
