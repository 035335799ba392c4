format: 1
description: The driver makes a folder on the node for each volume, and never removes it.
component: share-driver
caughtBy:
  - contract/mount
edits:
  - file: runtime/share_driver/node.py
    find: |2
              self._review(volume)
    replace: |2
              self._review(volume)
              __import__("os").makedirs(f"/var/lib/share-driver/{request.volume_id}", exist_ok=True)
