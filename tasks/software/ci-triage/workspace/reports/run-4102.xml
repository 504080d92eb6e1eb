<?xml version="1.0" encoding="utf-8"?>
<testsuite name="shop" hostname="runner-3">
  <properties><property name="branch" value="main"/><property name="commit" value="97b7509"/></properties>
  <testcase classname="cart" name="test_add_item" time="1.34"/>
  <testcase classname="cart" name="test_merge_guest_cart" time="0.13"/>
  <testcase classname="cart" name="test_totals" time="1.52"/>
  <testcase classname="export" name="test_csv_header" time="1.18"/>
  <testcase classname="export" name="test_large_file" time="0.60"><error message="OSError: [Errno 28] No space left on device"/></testcase>
  <testcase classname="tax" name="test_rounding" time="0.06"/>
  <testcase classname="tax" name="test_reverse_charge" time="1.73"/>
  <testcase classname="search" name="test_ranking" time="0.95"/>
  <testcase classname="search" name="test_typo_tolerance" time="1.44"/>
  <testcase classname="auth" name="test_token_refresh" time="1.76"/>
  <testcase classname="auth" name="test_lockout" time="1.43"/>
  <testcase classname="mail" name="test_digest" time="1.84"/>
  <testcase classname="mail" name="test_unsubscribe" time="0.79"/>
</testsuite>
